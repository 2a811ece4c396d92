"""Classes given as objects, turned into the import paths that settings hold.

One that cannot be imported gets a module named after its code, so that a name means one model.
"""

import atexit
import hashlib
import importlib
import inspect
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from rra_ray.config.notebook_code import Extract, import_path
from rra_ray.errors import UserError

NOTEBOOK_MODULE = re.compile(r"\bnotebook_[0-9a-f]{16}\b")


def as_settings(value: Any, key: str = "") -> Any:
    """Python's values, as a YAML file would give them."""
    if isinstance(value, Mapping):
        return {name: as_settings(own, f"{key}.{name}".lstrip(".")) for name, own in value.items()}
    if isinstance(value, list | tuple | range):
        return [as_settings(own, key) for own in value]
    if inspect.isclass(value) or inspect.isfunction(value):
        if "model.options." in key:  # The model would get its import path, a text.
            raise UserError(
                f"{key} is {value.__name__}, but options hold only numbers, texts, flags, and "
                "lists or dicts of those. Use it inside a class of your own."
            )
        return import_path(value) or _extracted(value)
    if hasattr(value, "tolist") and (key.endswith(".choice") or not value.shape):
        return value.tolist()
    if hasattr(value, "state_dict") or hasattr(value, "get_params"):
        raise UserError(
            f"{key} is an instance. Each fold builds its own model, so give the class "
            f"{type(value).__name__} itself, and its arguments in model.options."
        )
    return str(value) if isinstance(value, Path) else value


def notebook_modules(import_paths: Iterable[str]) -> set[str]:
    modules = (path.partition(":")[0] for path in import_paths)
    return set(filter(NOTEBOOK_MODULE.fullmatch, modules))


def module_name(source: bytes) -> str:
    return f"notebook_{hashlib.sha256(source).hexdigest()[:16]}"


def module_file(module: str) -> Path:
    return _folder() / f"{module}.py"


def install(source: bytes) -> str:
    """Makes it importable here and in a search's driver, and returns its name."""
    module_file(module := module_name(source)).write_bytes(source)
    if str(_folder()) not in sys.path:
        sys.path.append(str(_folder()))
    importlib.invalidate_caches()
    return module


@cache
def _folder() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="rra-code-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _extracted(value: Any) -> str:
    if not (name := value.__name__).isidentifier():
        raise UserError("A model cannot be a lambda; give a class, or a function with a name.")
    extract = Extract(value)
    module = install(extract.source.encode())
    try:
        imported = importlib.import_module(module)
    except Exception as error:  # The user's code may raise anything.
        raise UserError(f"{name} cannot be defined apart from its notebook: {error!r}.") from error
    extract.check(imported)
    return f"{module}:{name}"
