"""How a model's predictions change when one input is permuted, or set to its normal value."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from rra_ray.analysis.explain.attention import attention_map
from rra_ray.analysis.explain.record import Reliance
from rra_ray.analysis.explain.sample import FoldSample
from rra_ray.analysis.findings import Findings
from rra_ray.data.features import Array, Features, select_columns
from rra_ray.data.schema import Schema
from rra_ray.stats.evidence import Evidence, Fit
from rra_ray.study.scoring import map_on_cores

Change = Callable[[FoldSample], Features[Array]]
_INTACT = ""


def measure_reliance(validation: Findings, variant: str, samples: list[FoldSample]) -> Reliance:
    study = validation.study
    settings = study.settings(validation.runs[variant][0])
    columns = select_columns(study.manifest.columns, settings.inputs)

    def risks_after(changes: dict[str, Change]) -> dict[str, list[Array]]:
        def run(change: Change) -> list[Array]:
            return [sample.predictor(change(sample)) for sample in samples]

        return dict(zip(changes, map_on_cores(run, changes.values(), settings), strict=True))

    permutations = _permutations(columns)
    permuted = risks_after({_INTACT: lambda sample: sample.features} | permutations)
    fits = [Fit(sample.rows, fold, 0) for fold, sample in enumerate(samples)]
    evidence = Evidence(validation.stays, fits, permuted)
    losses = {name: evidence.difference(_INTACT, name).gap_interval() for name in permutations}
    ablated = risks_after(
        {
            channel.name: partial(_normal, index, channel.normal)
            for index, channel in enumerate(columns.channels if settings.inputs.chart else ())
        }
    )
    changed = {name: _changed(samples, permuted[_INTACT], own) for name, own in ablated.items()}
    return Reliance(
        variant=variant,
        stays=sum(len(sample.rows) for sample in samples),
        permutation=dict(sorted(losses.items(), key=lambda item: -item[1].value)),
        ablation=dict(sorted(changed.items(), key=lambda item: -item[1])),
        attention=attention_map(samples),
    )


def _permutations(columns: Schema) -> dict[str, Change]:
    changes: dict[str, Change] = {}
    for index, channel in enumerate(columns.channels):
        changes[channel.name] = partial(_permuted, index, ("values_BTC", "measured_BTC"))
    for index, feature in enumerate(columns.static):
        changes[feature.name] = partial(_permuted, index, ("static_BS",))
    if columns.codes:
        changes["diagnosis codes"] = lambda own: replace(own.features, codes_BK=own.donors.codes_BK)
    return changes


def _permuted(column: int, parts: tuple[str, ...], sample: FoldSample) -> Features[Array]:
    features = sample.features.map(np.copy)
    for part in parts:
        getattr(features, part)[..., column] = getattr(sample.donors, part)[..., column]
    return features


def _normal(channel: int, normal: float, sample: FoldSample) -> Features[Array]:
    features = sample.features.map(np.copy)
    features.values_BTC[..., channel] = normal
    return features


def _changed(samples: list[FoldSample], before: list[Array], after: list[Array]) -> float:
    shares = [
        np.average((old >= sample.threshold) != (new >= sample.threshold), weights=sample.weights)
        for sample, old, new in zip(samples, before, after, strict=True)
    ]
    return float(np.mean(shares))
