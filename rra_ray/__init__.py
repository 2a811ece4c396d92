"""Hyperparameter searches and ablations of ICU readmission models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rra_ray.errors import UserError

if TYPE_CHECKING:
    from rra_ray.commands.evaluate import evaluate as evaluate
    from rra_ray.commands.explain import explain as explain
    from rra_ray.commands.load_model import load_model as load_model
    from rra_ray.commands.predict import predict as predict
    from rra_ray.commands.report import report as report
    from rra_ray.commands.status import status as status
    from rra_ray.commands.tune import dry_run as dry_run
    from rra_ray.commands.tune import tune as tune
    from rra_ray.data.arrays.prepare import from_arrays as from_arrays
    from rra_ray.data.dataset import Dataset as Dataset
    from rra_ray.data.prepare import prepare as prepare
    from rra_ray.study.study import Study as Study

# Loaded on first use, so that `--help` and a refusal do not wait for torch or Ray.
_HOMES = {
    "prepare": "rra_ray.data.prepare",
    "from_arrays": "rra_ray.data.arrays.prepare",
    "Dataset": "rra_ray.data.dataset",
    "tune": "rra_ray.commands.tune",
    "evaluate": "rra_ray.commands.evaluate",
    "explain": "rra_ray.commands.explain",
    "report": "rra_ray.commands.report",
    "predict": "rra_ray.commands.predict",
    "load_model": "rra_ray.commands.load_model",
    "status": "rra_ray.commands.status",
    "dry_run": "rra_ray.commands.tune",
    "Study": "rra_ray.study.study",
}
__all__ = ["UserError"]
__all__ += list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rra_ray' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
