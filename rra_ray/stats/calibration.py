"""Logistic recalibration: a slope and an intercept on the logit of a risk."""

from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from rra_ray.config.base import Settings
from rra_ray.data.features import Array

_MIN_SLOPE = 1e-3


def safe_logit(risks: Array) -> Array:
    return np.asarray(logit(np.clip(risks, 1e-15, 1 - 1e-15)))


def logistic_slopes(labels: Array, logits_NM: Array, pull: float = 0.0) -> tuple[Array, float]:
    """A slope for each column, and an intercept. `pull` draws the slopes toward equal shares.

    Platt's softened labels keep the fit finite; positive slopes keep each column's ranking.
    """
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
    slope: float
    intercept: float

    @classmethod
    def fit(cls, labels: Array, risks: Array) -> Self:
        (slope,), intercept = logistic_slopes(labels, safe_logit(risks)[:, None])
        return cls(slope=slope, intercept=intercept)

    def __call__(self, risks: Array) -> Array:
        return np.asarray(expit(self.slope * safe_logit(risks) + self.intercept))
