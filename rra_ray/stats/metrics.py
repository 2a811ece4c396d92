"""Every metric, computed from labels and risks. A stay is flagged at or above the threshold."""

import numpy as np

from rra_ray.config.train import ThresholdRule
from rra_ray.data.features import Array

METRICS = (
    "threshold",
    "accuracy",
    "precision",
    "recall",
    "auc",
    "macro_precision",
    "macro_recall",
    "auprc",
    "brier",
)


class Ranking:
    """Confusion counts at every threshold, from "flag nobody" down to the lowest risk."""

    def __init__(self, labels: Array, risks: Array) -> None:
        order = np.argsort(-risks)
        last_of_tie = np.flatnonzero(np.diff(risks[order], append=-np.inf))
        self.thresholds = np.concatenate([[np.inf], risks[order][last_of_tie]])
        self.hits = np.concatenate([[0], np.cumsum(labels[order], dtype=np.int64)[last_of_tie]])
        self.false_alarms = np.concatenate([[0], last_of_tie + 1]) - self.hits
        self.misses = self.hits[-1] - self.hits
        self.rejections = self.false_alarms[-1] - self.false_alarms
        self.recall = _ratio(self.hits, self.hits[-1], np.nan)
        self.specificity = _ratio(self.rejections, self.false_alarms[-1], np.nan)
        self.precision = _ratio(self.hits, self.hits + self.false_alarms)

    @property
    def auc(self) -> float:
        return float(np.trapezoid(self.recall, 1 - self.specificity))

    @property
    def auprc(self) -> float:
        return float(np.diff(self.recall) @ self.precision[1:])

    def threshold(self, rule: ThresholdRule) -> float:
        if not isinstance(rule, str):
            return rule
        errors = self.misses + self.false_alarms
        f1 = _ratio(2 * self.hits, 2 * self.hits + errors)
        merit = {
            "f1": f1,
            "macro_f1": f1 + _ratio(2 * self.rejections, 2 * self.rejections + errors),
            "youden": self.recall + self.specificity,
        }[rule]
        return self._below(1 + int(merit[1:].argmax()))

    def threshold_flagging(self, share: float) -> float:
        flagged = self.hits + self.false_alarms
        return min(1.0, self._below(int(np.abs(flagged - share * flagged[-1]).argmin())))

    def _below(self, point: int) -> float:
        """Halfway to the next risk, so that rounding in a file moves no stay across it."""
        return float(self.thresholds[point : point + 2].mean())

    def at(self, threshold: float) -> dict[str, float]:
        point = np.count_nonzero(self.thresholds >= threshold) - 1
        hits, rejections = self.hits[point], self.rejections[point]
        negative_precision = _ratio(rejections, rejections + self.misses[point])
        return {
            "threshold": threshold,
            "accuracy": float((hits + rejections) / (self.hits[-1] + self.false_alarms[-1])),
            "precision": float(self.precision[point]),
            "recall": float(self.recall[point]),
            "macro_precision": float(self.precision[point] + negative_precision) / 2,
            "macro_recall": float(self.recall[point] + self.specificity[point]) / 2,
        }


def metrics(labels: Array, risks: Array, threshold: ThresholdRule) -> dict[str, float]:
    """All of METRICS, at a given threshold or at the one that a rule picks on these stays."""
    ranking = Ranking(labels, risks)
    values = ranking.at(ranking.threshold(threshold))
    values |= {"auc": ranking.auc, "auprc": ranking.auprc}
    values["brier"] = float(np.mean((risks - labels) ** 2))
    return {name: values[name] for name in METRICS}


def log_losses(labels: Array, risks: Array, shift: float) -> Array:
    """Each stay's, once the `shift` that class weights gave to the logits is taken back."""
    risks = np.clip(risks, 1e-15, 1 - 1e-15)
    logits = np.log(risks) - np.log1p(-risks) - shift
    return np.asarray(np.logaddexp(0, np.where(labels == 1, -logits, logits)))


def _ratio(top: Array, bottom: Array, empty: float = 0.0) -> Array:
    return np.where(bottom > 0, top / np.maximum(bottom, 1), empty)
