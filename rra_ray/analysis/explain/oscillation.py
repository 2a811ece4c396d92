"""Lin et al.'s question: do the positive stays that only one model catches fluctuate more?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.stats import ks_2samp

from rra_ray.analysis.explain.record import Fluctuation, Oscillation
from rra_ray.analysis.findings import Findings
from rra_ray.config.train import InputSettings
from rra_ray.data.features import Array, encode
from rra_ray.data.schema import Channel
from rra_ray.stats.curves import coarse_cdf
from rra_ray.stats.small_cells import Audit, pooled_groups


@dataclass(frozen=True)
class Positives:
    """The positive development stays, by which models flag them out of fold."""

    table: pa.Table
    channels: tuple[Channel, ...]
    fluctuation_BC: Array
    """The mean absolute hourly change, with gaps filled."""
    group_B: Array
    compared: tuple[str, str]


def group_positives(
    validation: Findings, table: pa.Table, variant: str, against: str | None
) -> Positives:
    rows = np.flatnonzero(validation.stays.labels)
    caught = _flagged(validation, variant)[rows]
    if against is None:
        compared = f"Flagged by {variant}", f"Missed by {variant}"
        groups = np.where(caught, *compared)
    else:
        compared = f"Flagged by {variant} but not {against}", f"Flagged by {variant} and {against}"
        neither = f"Flagged by neither {variant} nor {against}"
        names = np.array([neither, f"Flagged by {against} but not {variant}", *compared])
        groups = names[2 * caught + _flagged(validation, against)[rows]]
    schema, positives = validation.study.manifest.columns, table.take(rows)
    values_BTC = encode(positives, schema, InputSettings()).values_BTC
    changes_BC = np.abs(np.diff(values_BTC, axis=1)).sum(1) / max(schema.hours - 1, 1)
    return Positives(positives, schema.channels, changes_BC, groups, compared)


def measure_oscillation(positives: Positives) -> Oscillation:
    # In this order, a small group joins one that is not compared, if it can.
    order = [*sorted(set(positives.group_B) - set(positives.compared))[::-1], *positives.compared]
    audit = Audit(len(positives.group_B))
    audit.admit(np.arange(len(positives.group_B)))
    groups = pooled_groups(pd.Series(pd.Categorical(positives.group_B, order)), audit.admit)
    channels = []
    if set(positives.compared) <= groups.keys():
        for channel, values in zip(positives.channels, positives.fluctuation_BC.T, strict=True):
            first, second = (values[groups[name]] for name in positives.compared)
            test = ks_2samp(first, second)
            channels.append(
                Fluctuation(
                    channel=channel.name,
                    unit=channel.unit,
                    means=(float(first.mean()), float(second.mean())),
                    distance=float(test.statistic),
                    p_value=min(1.0, float(test.pvalue) * len(positives.channels)),
                    curves=(coarse_cdf(first), coarse_cdf(second)),
                )
            )
    return Oscillation(
        counts={name: len(rows) for name, rows in groups.items()},
        groups=positives.compared,
        channels=sorted(channels, key=lambda channel: -channel.distance),
    )


def _flagged(validation: Findings, variant: str) -> Array:
    thresholds = np.empty(len(validation.stays))
    folds = validation.evidence.fits[: validation.study.space.folds]
    for fit, threshold in zip(folds, validation.thresholds(variant), strict=False):
        thresholds[fit.rows] = threshold
    return np.asarray(validation.out_of_fold(variant) >= thresholds)
