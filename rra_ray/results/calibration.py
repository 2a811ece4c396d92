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


class Calibration(Settings):
    slope: float
    intercept: float

    @classmethod
    def fit(cls, labels: Array, risks: Array) -> Self:
        """Platt's softened labels keep the fit finite; a positive slope keeps the ranking."""
        positives = np.count_nonzero(labels)
        high, low = (positives + 1) / (positives + 2), 1 / (len(labels) - positives + 2)
        targets = np.where(labels == 1, high, low)
        design = np.column_stack([safe_logit(risks), np.ones(len(risks))])

        def loss_and_gradient(weights: Array) -> tuple[float, Array]:
            logits = design @ weights
            loss = np.sum(np.logaddexp(0, logits) - targets * logits)
            return float(loss), (expit(logits) - targets) @ design

        bounds = [(_MIN_SLOPE, None), (None, None)]
        slope, intercept = minimize(loss_and_gradient, [1, 0], jac=True, bounds=bounds).x
        return cls(slope=slope, intercept=intercept)

    def __call__(self, risks: Array) -> Array:
        return np.asarray(expit(self.slope * safe_logit(risks) + self.intercept))
