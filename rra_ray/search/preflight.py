"""Checks that need torch but not Ray, and the user's own modules that they bring to light."""

import shutil
import sys
import tempfile
from pathlib import Path

import torch

from rra_ray.config.kinds import IMPORTED
from rra_ray.config.own_files import is_installed
from rra_ray.config.relevance import ignored_by
from rra_ray.config.space import SearchSpace
from rra_ray.data.dataset import Dataset
from rra_ray.data.features import encode
from rra_ray.errors import UserError
from rra_ray.models.build import is_classical
from rra_ray.training.faults import describe_error, stall_seconds
from rra_ray.training.gpu_check import gpu_fault
from rra_ray.training.rehearsal import check_model
from rra_ray.training.watchdog import watchdog

_STAYS = 4


def check_gpus(space: SearchSpace) -> None:
    """Those of this machine. Classical models do not use them."""
    networks = not all(is_classical(settings.model) for _, settings in space.extremes())
    if networks and torch.cuda.device_count() and (fault := gpu_fault()):
        raise fault


def check_models(space: SearchSpace, dataset: Dataset) -> list[str]:
    """Build and run each model once. Returns copies of the user's modules, to send to workers."""
    before = set(sys.modules)
    stays, schema = dataset.sample(_STAYS), dataset.manifest.columns
    checked = []
    for variant, settings in space.extremes():
        train = settings.train
        flags = train.precision, train.batch_size == 1, train.class_weight == 1
        own = settings.model, settings.inputs, flags
        if own not in checked:
            checked.append(own)
            try:
                with watchdog(stall_seconds(None)):
                    check_model(settings, schema, encode(stays, schema, settings.inputs))
                if is_classical(settings.model) and not settings.model.classical:
                    _refuse_ignored(space, variant)
            except UserError as error:
                raise UserError(f"Variant {variant!r}: {error}") from None
            except SystemExit as error:
                raise UserError(f"Variant {variant!r}: {describe_error(error)}") from None
    return _copy_own_modules(set(sys.modules) - before)


def _refuse_ignored(space: SearchSpace, variant: str) -> None:
    """The space could not know that a user's own class is a classifier, and would repeat trials."""
    keys = {*space.searched_in(variant), *space.variants[variant].changes}
    ignored = sorted(keys & ignored_by(IMPORTED))
    if ignored and "model.kind" not in space.searched_in(variant):
        raise UserError(
            f"a scikit-learn classifier ignores {', '.join(ignored)}. Leave that out, or give "
            "the variant a `search` of its own, which may be {}."
        )


def _copy_own_modules(names: set[str]) -> list[str]:
    """Only source files that were imported travel: the folder around them may hold patient data."""
    staging = Path(tempfile.mkdtemp())
    for name in names:
        file = Path(getattr(sys.modules[name], "__dict__", {}).get("__file__") or "")
        if file.suffix == ".py" and file.is_absolute() and not is_installed(file):
            depth = name.count(".") + 1 + (file.name == "__init__.py")
            copy = staging.joinpath(*file.parts[-depth:])
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
    return [str(module) for module in staging.iterdir()]
