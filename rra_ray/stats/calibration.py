"""Logistic recalibration: a slope and an intercept on the logit of a risk."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from rra_ray.config.base import Settings
from rra_ray.data.features import Array

_MIN_SLOPE = 1e-3
# A small fold cannot tell its own slope, so it leans on the others': a prior sd of 30%.
_PULL_TO_COMMON_SLOPE = 10


class Scores(NamedTuple):
    labels: Array
    logits: Array


def safe_logit(risks: Array) -> Array:
    return np.asarray(logit(np.clip(risks, 1e-15, 1 - 1e-15)))


def logistic_slopes(labels: Array, logits_NM: Array, pull: float = 0.0) -> tuple[Array, float]:
    """A slope for each column, and an intercept. `pull` draws the slopes toward equal shares.

    Platt's softened labels keep the fit finite; positive slopes keep each column's ranking.
    """
    from scipy.optimize import minimize  # Slow to load, and `status` needs only the settings.

    positives, columns = np.count_nonzero(labels), logits_NM.shape[1]
    high, low = (positives + 1) / (positives + 2), 1 / (len(labels) - positives + 2)
    targets = np.where(labels == 1, high, low)
    design = np.column_stack([logits_NM, np.ones(len(labels))])
    start, pulls = np.append([1 / columns] * columns, 0), np.append([pull] * columns, 0)

    def loss_and_gradient(weights: Array) -> tuple[float, Array]:
        logits, strain = design @ weights, pulls * (weights - start)
        loss = np.sum(np.logaddexp(0, logits) - targets * logits) + strain @ (weights - start) / 2
        return float(loss), (expit(logits) - targets) @ design + strain

    bounds = [*[(_MIN_SLOPE, None)] * columns, (None, None)]
    weights = minimize(loss_and_gradient, start, jac=True, bounds=bounds).x
    return weights[:-1], float(weights[-1])


class Calibration(Settings):
    slope: float = 1.0
    intercept: float = 0.0

    @classmethod
    def standardising(cls, logits: Array) -> Self:
        sd = float(logits.std()) if np.ptp(logits) else 1.0
        return cls(slope=1 / sd, intercept=-float(logits.mean()) / sd)

    @classmethod
    def matching(cls, logits: Array, target: Array) -> Self:
        """Gives `logits` the mean and the spread of `target`."""
        return cls.standardising(logits).then(float(target.std()), float(target.mean()))

    @classmethod
    def fit(cls, labels: Array, logits: Array) -> Self:
        # A briefly trained network's logits can differ only in their third digit.
        standard = cls.standardising(logits)
        (slope,), intercept = logistic_slopes(labels, standard.logits(logits)[:, None])
        # A slope that cannot be told from zero is likelier small than nothing.
        error = (len(labels) * labels.var()) ** -0.5
        return standard.then(max(slope, error / 2), intercept)

    def then(self, slope: float, intercept: float = 0.0) -> Self:
        return type(self)(slope=slope * self.slope, intercept=slope * self.intercept + intercept)

    def logits(self, logits: Array) -> Array:
        return self.slope * logits + self.intercept

    def risks(self, logits: Array) -> Array:
        return np.asarray(expit(self.logits(logits)))


def calibrate_folds(folds: Sequence[Scores]) -> list[Calibration]:
    """One for each fold's model, since folds that stop at different epochs share no scale."""
    standards = [Calibration.standardising(fold.logits) for fold in folds]
    common = Calibration.fit(*pooled(folds, standards))
    calibrations = []
    for fold, standard in zip(folds, standards, strict=True):
        start = standard.then(common.slope)
        column = start.logits(fold.logits)[:, None]
        (slope,), intercept = logistic_slopes(fold.labels, column, _PULL_TO_COMMON_SLOPE)
        calibrations.append(start.then(slope, intercept))
    return calibrations


def pooled(folds: Sequence[Scores], calibrations: Sequence[Calibration]) -> Scores:
    logits = [own.logits(fold.logits) for fold, own in zip(folds, calibrations, strict=True)]
    return Scores(np.concatenate([fold.labels for fold in folds]), np.concatenate(logits))


def as_if_unseen(final: Scores, folds: Scores, validation: Scores) -> Scores:
    """The logits that a model trained on every stay would give to new ones.

    They are the fold models' `validation` logits, moved by as much as the `final` model differs
    from the `folds`' models on stays that both were trained on: quantile by quantile, in each
    class. The more the fold models overfit, the less that difference says, and the less it counts.
    """
    scale = Calibration.matching(final.logits, folds.logits)
    final = Scores(final.labels, scale.logits(final.logits))
    levels = [(np.arange(count) + 0.5) / count for count in np.bincount(validation.labels)]
    own, seen, unseen = (
        [_quantiles(one.logits[one.labels == label], levels[label]) for label in (0, 1)]
        for one in (final, folds, validation)
    )
    optimism = seen[1].mean() - seen[0].mean() - unseen[1].mean() + unseen[0].mean()
    variance = np.mean([logits.var() for logits in unseen])
    # Half as much where training stays' classes lie half an sd further apart than new stays'.
    weight = variance / (variance + 4 * optimism**2) if variance else 0
    moved = np.concatenate(unseen) + weight * (np.concatenate(own) - np.concatenate(seen))
    return Scores(np.sort(validation.labels), (moved - scale.intercept) / (scale.slope or 1))


def _quantiles(values: Array, levels: Array) -> Array:
    """As `np.quantile`, which takes seconds for so many levels."""
    return np.asarray(np.interp(levels, np.linspace(0, 1, len(values)), np.sort(values)))
