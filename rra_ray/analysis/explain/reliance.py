"""How a model's predictions change when one input is permuted, or set to its normal value."""

from dataclasses import replace

import numpy as np

from rra_ray.analysis.explain.attention import attention_map
from rra_ray.analysis.explain.record import Reliance
from rra_ray.analysis.explain.sample import FoldSample
from rra_ray.analysis.explain.swaps import input_names, pieces, prepare_swaps
from rra_ray.analysis.findings import Findings
from rra_ray.config.train import TrialSettings
from rra_ray.data.features import Array, select_columns
from rra_ray.data.schema import Schema
from rra_ray.stats.evidence import Evidence, Fit
from rra_ray.study.scoring import map_on_cores

_INTACT = ""


def measure_reliance(validation: Findings, variant: str, samples: list[FoldSample]) -> Reliance:
    study = validation.study
    settings = study.settings(validation.runs[variant][0])
    columns = select_columns(study.manifest.columns, settings.inputs)
    inputs = input_names(columns) + ["diagnosis codes"] * bool(columns.codes)
    channels = inputs[: len(columns.channels) * settings.inputs.chart]

    work = [(own, rows) for own in samples for rows in pieces(len(own.rows), settings)]
    done = map_on_cores(lambda piece: _risks(*piece, settings, columns), work, settings)
    ends = np.cumsum([len(sample.rows) for sample in samples])
    intact, *changed = (np.split(risks, ends[:-1]) for risks in np.hstack(done))

    fits = [Fit(sample.rows, fold, 0) for fold, sample in enumerate(samples)]
    permuted = dict(zip(inputs, changed, strict=False))
    evidence = Evidence(validation.stays, fits, {_INTACT: intact} | permuted)
    losses = {name: evidence.difference(_INTACT, name).gap_interval() for name in inputs}
    ablated = zip(channels, changed[len(inputs) :], strict=True)
    shares = {name: _changed(samples, intact, risks) for name, risks in ablated}
    return Reliance(
        variant=variant,
        stays=int(ends[-1]),
        permutation=dict(sorted(losses.items(), key=lambda item: -item[1].value)),
        ablation=dict(sorted(shares.items(), key=lambda item: -item[1])),
        attention=attention_map(samples, settings),
    )


def _risks(sample: FoldSample, rows: slice, settings: TrialSettings, columns: Schema) -> Array:
    """A row for the stays as they are, for each input permuted, and for each channel normal."""
    features, donors = sample.features.take(rows), sample.donors.take(rows)
    swaps, channels = prepare_swaps(sample.predictor, settings, features), len(columns.channels)
    risks = [swaps.intact(), swaps.swapped(donors, channels + len(columns.static))]
    if columns.codes:
        risks.append(swaps.with_codes(donors.codes_BK))
    if channels and settings.inputs.chart:
        # Stays keep their masks. Without those, a normal channel is the same in all of them.
        like = features if settings.inputs.masks else features.take(slice(1))
        normal = np.full_like(like.values_BTC, [channel.normal for channel in columns.channels])
        risks.append(swaps.swapped(replace(like, values_BTC=normal), channels))
    return np.vstack(risks)


def _changed(samples: list[FoldSample], before: list[Array], after: list[Array]) -> float:
    shares = [
        np.average((old >= sample.threshold) != (new >= sample.threshold), weights=sample.weights)
        for sample, old, new in zip(samples, before, after, strict=True)
    ]
    return float(np.mean(shares))
