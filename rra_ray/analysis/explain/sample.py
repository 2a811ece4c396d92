"""The stays on which a variant is explained: each fold's model gets some that it never saw."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from rra_ray.analysis.findings import Findings
from rra_ray.config.train import TrialSettings
from rra_ray.data.features import Array, Features, encode, select_columns
from rra_ray.data.schema import Schema
from rra_ray.training.learner import Predictor

_STAYS, _LEAST_STAYS = 3000, 500
_ENCODED_SERIES = 300_000


@dataclass(frozen=True)
class FoldSample:
    predictor: Predictor
    threshold: float
    rows: Array
    labels: Array
    weights: Array
    """How many of the fold's stays each one stands for."""
    features: Features[Array]
    donors: Features[Array]
    """As many stays again, drawn from the whole fold whatever their label."""


def default_stays(settings: TrialSettings, schema: Schema) -> int:
    """SMTAFormer runs its temporal encoder on every channel of every stay, which takes longest."""
    channels = len(select_columns(schema, settings.inputs).channels)
    if settings.model.kind != "smtaformer" or not channels:
        return _STAYS
    return int(np.clip(_ENCODED_SERIES // channels, _LEAST_STAYS, _STAYS))


def sample_folds(
    validation: Findings, table: pa.Table, variant: str, limit: int | None
) -> list[FoldSample]:
    """Positive stays are scarce, so they may take up to half of the `limit`."""
    study, run = validation.study, validation.runs[variant][0]
    settings, labels = study.settings(run), validation.stays.labels
    limit = limit or default_stays(settings, study.manifest.columns)
    rng, share = np.random.default_rng(0), max(2, limit // study.space.folds)
    thresholds, samples = validation.thresholds(variant), []
    for fold, fit in enumerate(validation.evidence.fits[: study.space.folds]):
        positive = rng.permutation(fit.rows[labels[fit.rows] == 1])[: share // 2]
        negative = rng.permutation(fit.rows[labels[fit.rows] == 0])[: share - len(positive)]
        rows = np.concatenate([positive, negative])
        weights = np.bincount(labels[fit.rows]) / np.bincount(labels[rows])
        features, donors = (
            encode(table.take(own), study.manifest.columns, settings.inputs)
            for own in (rows, rng.permutation(fit.rows)[: len(rows)])
        )
        predictor = study.predictor(settings, study.folder(run).weights(fold))
        own_labels = labels[rows]
        samples.append(
            FoldSample(
                predictor, thresholds[fold], rows, own_labels, weights[own_labels], features, donors
            )
        )
    return samples
