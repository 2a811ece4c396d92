"""One model's discrimination, calibration and operating points, with intervals."""

import numpy as np
from scipy.special import expit

from rra_ray.data.features import Array
from rra_ray.stats.calibration import safe_logit
from rra_ray.stats.evidence import Stays
from rra_ray.stats.intervals import Estimate, Interval, Resampled, estimate
from rra_ray.stats.metrics import Ranking, metrics

_NEWTON_STEPS = 50
_UNKNOWN = Interval(np.nan, np.nan, np.nan)


class Performance:
    """Of one risk for each stay, on all the stays or on some `rows`."""

    def __init__(self, stays: Stays, risks: Array, rows: Array | None = None) -> None:
        self._stays, self._bootstrap = stays, stays.bootstrap
        self._rows = stays.rows if rows is None else rows
        self.labels, self.risks = stays.labels[self._rows], risks[self._rows]
        self._metrics = metrics(self.labels, self.risks, 0.5)

    def auc(self) -> Interval:
        resamples = self._bootstrap.auc(self._rows, self.labels, self.risks)
        return self._estimate(self._metrics["auc"], resamples).share_interval()

    def auprc(self) -> Interval:
        resamples = self._bootstrap.auprc(self._rows, self.labels, self.risks)
        return self._estimate(self._metrics["auprc"], resamples).share_interval()

    def brier(self) -> Interval:
        resamples = self._bootstrap.mean(self._rows, (self.risks - self.labels) ** 2)
        return self._estimate(self._metrics["brier"], resamples).share_interval()

    def slope(self) -> Interval:
        """Of the labels on the logits. Below 1, the risks are too extreme."""
        logits = safe_logit(self.risks)
        return self._coefficient(np.column_stack([logits, np.ones(len(logits))]), 0 * logits)

    def intercept(self) -> Interval:
        """With the slope held at 1. Below 0, the risks are too high."""
        return self._coefficient(np.ones((len(self.risks), 1)), safe_logit(self.risks))

    def at(self, threshold: float) -> dict[str, Interval]:
        flagged, positive = self.risks >= threshold, self.labels == 1
        among = {"Sensitivity": positive, "Specificity": ~positive, "PPV": flagged, "NPV": ~flagged}
        return {name: self._share(flagged == positive, chosen) for name, chosen in among.items()}

    def _share(self, right: Array, chosen: Array) -> Interval:
        if not chosen.any():
            return _UNKNOWN
        rows, right = self._rows[chosen], right[chosen]
        resampled = Resampled(right.mean(keepdims=True), self._bootstrap.mean(rows, right)[None])
        return estimate(resampled, self._stays.patients(rows)).share_interval()

    def _coefficient(self, design: Array, offset: Array) -> Interval:
        """The first of a logistic regression. Each resample takes one Newton step from the fit."""
        weights = np.zeros(design.shape[1])
        for _ in range(_NEWTON_STEPS):
            fitted = expit(design @ weights + offset)
            information = design.T * (fitted * (1 - fitted)) @ design
            if np.linalg.cond(information) > 1e12:
                break
            influence = np.linalg.solve(information, design.T * (self.labels - fitted))
            step = influence.sum(1)
            if np.abs(step).max() < 1e-8:
                resamples = weights[0] + self._bootstrap.total(self._rows, influence[0])
                return self._estimate(weights[0], resamples).interval()
            weights += step / max(1, np.abs(step).max())
        return _UNKNOWN

    def _estimate(self, value: float, resamples: Array) -> Estimate:
        resampled = Resampled(np.array([value]), resamples[None])
        return estimate(resampled, self._stays.rarer_patients(self._rows))


def operating_thresholds(
    labels: Array, risks: Array, sensitivity: float, specificity: float
) -> tuple[float, float]:
    """The highest threshold with that sensitivity, and the lowest with that specificity."""
    ranking = Ranking(labels, risks)
    sensitive = ranking.thresholds[ranking.recall >= sensitivity][0]
    specific = ranking.thresholds[ranking.specificity >= specificity][-1]
    return float(sensitive), float(min(specific, 1))
