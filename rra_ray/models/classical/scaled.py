"""Logistic regression, the linear SVM and naive Bayes: on z-scores, stored with skops."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import skops.io
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from rra_ray.config.model import ModelSettings
from rra_ray.data.features import Array
from rra_ray.models.classical.classifier import Sample

_MAX_ITERATIONS = 2000
_ESTIMATORS = (LogisticRegression, LinearSVC, GaussianNB)


@dataclass(frozen=True)
class Scaled:
    scaler: StandardScaler
    estimator: LogisticRegression | LinearSVC | GaussianNB
    slope: float = 1.0
    intercept: float = 0.0
    """With `slope`, turns a margin into a logit."""

    @classmethod
    def fit(cls, settings: ModelSettings, sample: Sample, seed: int) -> Self:
        scaler = StandardScaler().fit(sample.summaries)
        scores = _z_scores(scaler, sample.summaries)
        model = cls(scaler, _estimator(settings, seed).fit(scores, sample.labels, sample.weights))
        if settings.kind == "logistic":
            return model
        # Platt scaling. It rises with the margin, so it leaves the ranking of stays as it was.
        platt = LogisticRegression(solver="newton-cholesky").fit(
            model._margins(scores)[:, None], sample.labels, sample.weights
        )
        return replace(
            model, slope=max(platt.coef_.item(), 1e-6), intercept=platt.intercept_.item()
        )

    def logits(self, summaries: Array) -> Array:
        margins = self._margins(_z_scores(self.scaler, summaries.astype(float)))
        return self.slope * margins + self.intercept

    def _margins(self, scores: Array) -> Array:
        if not isinstance(self.estimator, GaussianNB):
            return np.asarray(self.estimator.decision_function(scores))
        negative, positive = self.estimator.predict_joint_log_proba(scores).T
        # Correlated summaries give log-odds in the hundreds, which would round to risks of 0 or 1.
        return np.asarray(np.arcsinh(positive - negative))

    def dumps(self) -> bytes:
        return bytes(skops.io.dumps(vars(self)))

    @classmethod
    def loads(cls, content: bytes) -> Self:
        model = cls(**skops.io.loads(content, trusted=[]))
        # skops trusts every estimator of scikit-learn, and some of those open files.
        if type(model.scaler) is not StandardScaler or type(model.estimator) not in _ESTIMATORS:
            raise ValueError("it holds an estimator that rra-ray does not fit")
        return model


def _z_scores(scaler: StandardScaler, summaries: Array) -> Array:
    """An unknown number counts as the mean."""
    scores: Array = scaler.transform(summaries)
    scores[np.isnan(scores)] = 0
    return scores


def _estimator(settings: ModelSettings, seed: int) -> LogisticRegression | LinearSVC | GaussianNB:
    common = {"C": settings.c, "max_iter": _MAX_ITERATIONS, "random_state": seed}
    match settings.kind, settings.penalty:
        case "naive_bayes", _:
            return GaussianNB(var_smoothing=settings.smoothing)
        case "svm", penalty:
            return LinearSVC(penalty, dual=False, **common)
        case _, "l1":
            # liblinear penalises the intercept too, unless its column is large.
            return LogisticRegression(
                l1_ratio=1, solver="liblinear", intercept_scaling=100, **common
            )
    return LogisticRegression(**common)
