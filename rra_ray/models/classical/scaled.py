"""Logistic regression, the linear SVM and naive Bayes: each a polynomial in z-scores."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from rra_ray.config.model import ModelSettings
from rra_ray.data.features import Array
from rra_ray.models.classical.classifier import Sample


@dataclass(frozen=True)
class Scaled:
    mean: Array
    scale: Array
    weights: Array
    """A row for the z-scores and, in naive Bayes, a second for their squares."""
    bias: Array
    platt: Array
    """The slope and intercept that turn a margin into a logit."""

    @classmethod
    def fit(cls, settings: ModelSettings, sample: Sample, seed: int) -> Self:
        from sklearn.linear_model import LogisticRegression
        from sklearn.preprocessing import StandardScaler

        with np.errstate(invalid="ignore"):  # A summary may be unknown in every stay.
            scaler = StandardScaler().fit(sample.summaries)
        scores = scaler.transform(sample.summaries)
        scores[np.isnan(scores)] = 0
        estimator = _estimator(settings, seed).fit(scores, sample.labels, sample.weights)
        model = cls.of_estimator(scaler, estimator)
        if settings.kind == "logistic":
            return model
        # Platt scaling. It rises with the margin, so it leaves the ranking of stays as it was.
        platt = LogisticRegression(solver="newton-cholesky").fit(
            model._margins(scores)[:, None], sample.labels, sample.weights
        )
        return replace(model, platt=np.append(max(platt.coef_.item(), 1e-6), platt.intercept_))

    @classmethod
    def of_estimator(
        cls, scaler: Any, estimator: Any, slope: float = 1, intercept: float = 0
    ) -> Self:
        if hasattr(estimator, "coef_"):
            weights, bias = estimator.coef_, estimator.intercept_
        else:
            # A class's log density is quadratic, and the log-odds are the difference of the two.
            mean, variance = estimator.theta_.astype(float), estimator.var_.astype(float)
            constant = (mean**2 / variance + np.log(variance)).sum(1) / 2
            weights = np.diff([mean / variance, -0.5 / variance], axis=1)[:, 0]
            bias = np.diff(np.log(estimator.class_prior_) - constant)
        return cls(scaler.mean_, scaler.scale_, weights, bias, np.array([slope, intercept]))

    def logits(self, summaries: Array) -> Array:
        scores = summaries.astype(float) - self.mean
        scores /= self.scale
        scores[np.isnan(scores)] = 0  # An unknown number counts as the mean.
        return np.asarray(self.platt[0] * self._margins(scores) + self.platt[1])

    def _margins(self, scores: Array) -> Array:
        margins: Array = scores @ self.weights[0] + self.bias
        if len(self.weights) == 1:
            return margins
        # Correlated summaries give log-odds in the hundreds, which would round to risks of 0 or 1.
        return np.asarray(np.arcsinh(margins + scores**2 @ self.weights[1]))


def _estimator(settings: ModelSettings, seed: int) -> Any:
    from sklearn.linear_model import LogisticRegression
    from sklearn.naive_bayes import GaussianNB
    from sklearn.svm import LinearSVC

    common = {"C": settings.c, "max_iter": 2000, "random_state": seed}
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
