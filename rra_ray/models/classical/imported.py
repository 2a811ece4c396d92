"""Any classifier with scikit-learn's interface, named by import path."""

import inspect
import json
import pickle
import warnings
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from importlib import import_module
from typing import Any, Self

import numpy as np
from scipy.special import logit

from rra_ray.config.model import ModelSettings
from rra_ray.data.features import Array
from rra_ray.errors import UserError, nearest
from rra_ray.models.build import resolve
from rra_ray.models.classical.classifier import Sample
from rra_ray.stats.calibration import Calibration


@dataclass
class Imported:
    """Such a class has no stored form but a pickle, so it loads only in a trusted study."""

    pickled: Array
    versions: Array
    """The bytes of a JSON object: the libraries that made the pickle."""

    def __post_init__(self) -> None:
        changes = ", ".join(
            f"{name} {then} (now {now})"
            for name, then in json.loads(self.versions.tobytes()).items()
            if (now := _version(name)) != then
        )
        try:
            # scikit-learn would say the same of each of its objects.
            with warnings.catch_warnings(action="ignore"):
                self.estimator, self._stays, self._platt = pickle.loads(self.pickled.tobytes())
        except Exception as error:
            if not changes:
                raise
            raise UserError(f"This model was stored with {changes} and fails: {error}") from error
        if changes:
            _warn_once(changes)

    @classmethod
    def fit(cls, settings: ModelSettings, sample: Sample, seed: int) -> Self:
        estimator = build_estimator(settings, seed, weighted=sample.weights is not None)
        weights = {} if sample.weights is None else {"model__sample_weight": sample.weights}
        pipeline = _pipeline(estimator).fit(sample.summaries, sample.labels, **weights)
        platt = None
        if not hasattr(estimator, "predict_proba"):
            margins = pipeline.decision_function(sample.summaries).astype(float)
            shift = 0 if sample.weights is None else np.log(sample.weights[sample.labels == 1][0])
            platt = Calibration.fit(sample.labels, margins).then(1, shift).model_dump()
        libraries = {
            "sklearn",
            *(own.__module__.partition(".")[0] for own in type(estimator).mro()),
        }
        versions = {name: own for name in sorted(libraries) if (own := _version(name))}
        contents = (
            pickle.dumps((pipeline, len(sample.labels), platt)),
            json.dumps(versions).encode(),
        )
        return cls(*(np.frombuffer(content, np.uint8) for content in contents))

    def logits(self, summaries: Array) -> Array:
        *steps, estimator = (step for _, step in self.estimator.steps)
        for step in steps:
            summaries = step.transform(summaries)
        if self._platt:
            margins = estimator.decision_function(summaries).astype(float)
            return Calibration(**self._platt).logits(margins)
        # Half a stay for each class, since neighbours and single trees give risks of 0 and 1.
        positives = self._stays * estimator.predict_proba(summaries)[:, 1].astype(float)
        return np.asarray(logit((positives + 0.5) / (self._stays + 1)))


def build_estimator(settings: ModelSettings, seed: int, *, weighted: bool) -> Any:
    from sklearn.utils.validation import has_fit_parameter

    path, options = settings.kind, {key: _by_label(own) for key, own in settings.options.items()}
    kind = resolve(path)
    names, takes_others = _arguments(kind)
    for key in (key for key in options if key not in names):
        # XGBoost and LightGBM take any name, and would ignore a mistyped one.
        if not takes_others or get_close_matches(key, names, cutoff=0.85):
            raise UserError(
                f"model.options.{key} is not an argument of {path}. {nearest(key, names)}"
            )
    # A worker has one core, and CatBoost would write its logs into the working folder.
    defaults = {"thread_count": 1, "allow_writing_files": False}
    if not kind.__init__.__module__.startswith("sklearn."):  # There one is the default.
        defaults["n_jobs"] = 1
    if not {"seed", "random_seed"} & options.keys():
        defaults["random_state"] = seed
    estimator = kind(**{key: own for key, own in defaults.items() if key in names} | options)
    if not any(hasattr(estimator, name) for name in ("predict_proba", "decision_function")):
        raise UserError(f"{path} gives no risks: it needs predict_proba or decision_function.")
    if weighted and not has_fit_parameter(estimator, "sample_weight"):
        raise UserError(
            f"{path} takes no sample weights, so train.class_weight must be 1 for it. "
            "train.undersample works with any model."
        )
    return estimator


def _by_label(option: Any) -> Any:
    """Settings hold keys as text, and a `class_weight` of {1: 5} means the label 1."""
    if isinstance(option, dict) and option.keys() <= {"0", "1"}:
        return {int(label): own for label, own in option.items()}
    return option


def _arguments(kind: type) -> tuple[list[str], bool]:
    """Its own and those that it passes on to its parents; and whether it takes any other too."""
    names: list[str] = []
    for parent in kind.mro()[:-1]:
        if "__init__" in vars(parent):
            _, *own = inspect.signature(vars(parent)["__init__"]).parameters.values()
            names += [each.name for each in own if each.kind is not each.VAR_KEYWORD]
            if not any(each.kind is each.VAR_KEYWORD for each in own):
                return names, False
    return names, bool(names)


def _pipeline(estimator: Any) -> Any:
    """One that takes unknown numbers gets the summaries as they are; others get them scaled."""
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import MinMaxScaler, StandardScaler
    from sklearn.utils import InputTags

    tagged = hasattr(estimator, "__sklearn_tags__")
    takes = estimator.__sklearn_tags__().input_tags if tagged else InputTags()
    steps = [
        ("fill", SimpleImputer(keep_empty_features=True)),
        ("scale", MinMaxScaler(clip=True) if takes.positive_only else StandardScaler()),
    ]
    return Pipeline([*([] if takes.allow_nan else steps), ("model", estimator)])


@cache
def _warn_once(changes: str) -> None:
    """Each fold's model would repeat it."""
    words = f"This model was stored with {changes}, so its risks may differ."
    warnings.warn(words, stacklevel=1)


def _version(library: str) -> str | None:
    try:
        module = import_module(library)
    except ImportError:
        return "not installed"
    return str(getattr(module, "__version__", "")) or None
