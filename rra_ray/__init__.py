"""Hyperparameter searches and ablations of ICU readmission models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rra_ray.errors import UserError

if TYPE_CHECKING:
    from rra_ray.data.dataset import Dataset as Dataset
    from rra_ray.data.prepare import prepare as prepare
    from rra_ray.results.evaluation.evaluate import evaluate as evaluate
    from rra_ray.results.explain.explain import explain as explain
    from rra_ray.results.predict import predict as predict
    from rra_ray.results.report.build import report as report
    from rra_ray.results.study import Study as Study
    from rra_ray.search.tune import dry_run as dry_run
    from rra_ray.search.tune import tune as tune

# Loaded on first use, so that `--help` and a refusal do not wait for torch or Ray.
_HOMES = {
    "prepare": "rra_ray.data.prepare",
    "Dataset": "rra_ray.data.dataset",
    "tune": "rra_ray.search.tune",
    "evaluate": "rra_ray.results.evaluation.evaluate",
    "explain": "rra_ray.results.explain.explain",
    "report": "rra_ray.results.report.build",
    "predict": "rra_ray.results.predict",
    "dry_run": "rra_ray.search.tune",
    "Study": "rra_ray.results.study",
}
__all__ = ["UserError"]
__all__ += list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rra_ray' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
