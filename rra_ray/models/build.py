"""The class that a name stands for: a kind of the registry, or the user's own by import path."""

import inspect
import pkgutil
import re
from typing import Any

from torch import nn

from rra_ray.config.kinds import IMPORTED, KINDS
from rra_ray.config.model import ModelSettings
from rra_ray.errors import UserError, nearest


def build_module(path: str, settings: ModelSettings, *sizes: object) -> nn.Module:
    """Calls the class with the settings, the sizes, and the options that it names."""
    options = {key: settings.options[key] for key in _option_names(path) if key in settings.options}
    module = resolve(path)(settings, *sizes, **options)
    if not isinstance(module, nn.Module):
        raise UserError(f"{path} gave a {type(module).__name__}; it must give a torch.nn.Module.")
    return module


def is_classical(settings: ModelSettings) -> bool:
    """Fitted in one step, by one worker. This imports a user's own class."""
    if settings.classical or settings.kind in KINDS:
        return settings.classical
    kind = resolve(settings.kind)
    return isinstance(kind, type) and hasattr(kind, "fit") and not issubclass(kind, nn.Module)


def classifier_class(kind: str) -> Any:
    return resolve(KINDS.get(kind, IMPORTED).path)


def check_options(settings: ModelSettings) -> None:
    paths = settings.import_paths
    known = [name for path in paths for name in _option_names(path)]
    # Built-in variants of a study inherit the options of the user's own, and ignore them.
    for key in settings.options if paths else ():
        if key not in known:
            raise UserError(
                f"model.options.{key} is not a keyword-only argument of {' or '.join(paths)}. "
                f"{nearest(key, known)}"
            )


def _option_names(path: str) -> list[str]:
    parameters = inspect.signature(resolve(path)).parameters.values()
    return [each.name for each in parameters if each.kind is each.KEYWORD_ONLY]


def resolve(path: str) -> Any:
    try:
        return pkgutil.resolve_name(KINDS[path].path if path in KINDS else path)
    except ModuleNotFoundError as error:
        raise UserError(
            f"Cannot import {path}: {error}. Install it, work in its folder, or set PYTHONPATH."
        ) from None
    except (ImportError, AttributeError) as error:
        raise UserError(f"Cannot import {path}: {error}.") from None
    except OSError as error:
        if not (missing := re.search("libg?omp", str(error))):
            raise
        raise UserError(
            f"{path} needs the OpenMP library {missing[0]}, which is not installed. Run "
            "`brew install libomp` on macOS, or `apt install libgomp1` on Debian or Ubuntu."
        ) from None
