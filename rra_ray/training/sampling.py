"""Which stays an epoch trains on, in what order, and how much a positive one weighs."""

from collections.abc import Sequence

import numpy as np

from rra_ray.config.train import TrainSettings
from rra_ray.data.features import Array


def epoch_rows(rows: Array, labels: Array, train: TrainSettings, seed: Sequence[int]) -> Array:
    """The same on every worker: `rows` and `labels` are the stay index's, not a shard's."""
    generator = np.random.default_rng(seed)
    if train.undersample:
        positive = labels[rows] == 1
        negatives = generator.permutation(rows[~positive])[: _negatives_kept(labels[rows], train)]
        rows = np.concatenate([rows[positive], negatives])
    return generator.permutation(rows)


def positive_weight(labels: Array, train: TrainSettings) -> float:
    if train.class_weight == "balanced":
        return _negatives_kept(labels, train) / int(np.count_nonzero(labels))
    return train.class_weight


def logit_shift(labels: Array, train: TrainSettings) -> float:
    """By how much weighting and undersampling raise the logits that training aims at."""
    thinning = np.count_nonzero(labels == 0) / _negatives_kept(labels, train)
    return float(np.log(positive_weight(labels, train) * thinning))


def _negatives_kept(labels: Array, train: TrainSettings) -> int:
    positives = int(np.count_nonzero(labels))
    negatives = len(labels) - positives
    if train.undersample is None:
        return negatives
    return min(negatives, max(1, round(train.undersample * positives)))
