"""The user's files that settings name. Their content is part of what a study is."""

import ast
import hashlib
import importlib
import re
import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from importlib.util import resolve_name
from itertools import filterfalse
from pathlib import Path

import psutil

from rra_ray.config.model import ModelSettings
from rra_ray.config.space import SearchSpace
from rra_ray.errors import UserError

_IMPORTED: dict[str, str] = {}
"""The hash of each own module when this process last scored with it."""


def import_paths(space: SearchSpace, variant: str | None = None) -> list[str]:
    paths = (path for model in _models(space, variant) for path in model.import_paths)
    return list(dict.fromkeys(paths))


def own_file_hashes(
    space: SearchSpace, import_folders: Sequence[str], variant: str | None = None
) -> dict[str, str]:
    """By module name or path. Nothing is imported; a missing file is reported when it is used."""
    models = _models(space, variant)
    vectors = {path: Path(path) for model in models if (path := model.code_embeddings)}
    modules = _imported(
        import_paths(space, variant),
        lambda module: own_source(module, import_folders),
    )
    return {
        name: _hash(file) for name, file in sorted((vectors | modules).items()) if file.is_file()
    }


def own_source(module: str, import_folders: Sequence[str]) -> Path | None:
    return next(filterfalse(is_installed, _sources(module, import_folders)), None)


def watch_code_vectors(space: SearchSpace) -> Callable[[], None]:
    """Each trial reads them anew, so the returned check raises once a file has been written to."""
    paths = {path for _, own in space.extremes() if (path := own.model.code_embeddings)}
    written = {file: file.stat().st_mtime_ns for file in map(Path, paths) if file.is_file()}

    def check() -> None:
        for file, time in written.items():
            if not file.is_file() or file.stat().st_mtime_ns != time:
                raise UserError(
                    f"{file} changed during the search. Restore it and run the same command to "
                    "continue, or choose another --out for a new study."
                )

    return check


def changed_modules(
    import_paths: Iterable[str], recorded: Mapping[str, str], import_folders: Sequence[str]
) -> list[str]:
    modules = _recorded(import_paths, recorded, import_folders)
    return sorted(name for name, file in modules.items() if _hash(file) != recorded[name])


def reload_edited(import_paths: Iterable[str], recorded: Mapping[str, str]) -> None:
    """A notebook may hold a module as it was before the edit with which the workers trained."""
    started, stale = psutil.Process().create_time() - 1, False
    for name, file in _recorded(import_paths, recorded, sys.path).items():
        known = _IMPORTED.get(name)
        edited = known != recorded[name] if known else file.stat().st_mtime > started
        if name in sys.modules and (stale := stale or edited):
            importlib.reload(sys.modules[name])
        _IMPORTED[name] = recorded[name]


def is_installed(path: Path) -> bool:
    """Part of Python, of a library or of this package, and so not the user's own."""
    homes = (Path(sysconfig.get_path("stdlib")), Path(__file__).parents[1])
    in_library = {"site-packages", "dist-packages"} & set(path.parts)
    if in_library or any(map(path.is_relative_to, homes)):
        return True
    return any(own.name in _installed_in(own.parent) for own in (path, *path.parents))


@cache
def _installed_in(folder: Path) -> set[str]:
    """The packages that `pip install --target` put there. Their sources alone would not run."""
    records = (record.read_text() for record in folder.glob("*.dist-info/RECORD"))
    return {re.split("[/,]", line)[0] for text in records for line in text.splitlines()}


def _hash(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def _models(space: SearchSpace, variant: str | None) -> list[ModelSettings]:
    return [settings.model for own, settings in space.extremes() if variant in (None, own)]


def _recorded(
    import_paths: Iterable[str], recorded: Mapping[str, str], import_folders: Sequence[str]
) -> dict[str, Path]:
    """The recorded modules that a model imports, even if they have since been installed."""

    def source_of(module: str) -> Path | None:
        found = _sources(module, import_folders) if module in recorded else ()
        return min(found, key=is_installed, default=None)

    return _imported(import_paths, source_of)


def _imported(
    import_paths: Iterable[str], source_of: Callable[[str], Path | None]
) -> dict[str, Path]:
    """Each module after those that it imports."""
    files: dict[str, Path] = {}
    seen: set[str] = set()

    def visit(modules: Iterable[str]) -> None:
        for module in modules:
            if module not in seen:
                seen.add(module)
                if source := source_of(module):
                    visit(_imports(module, source))
                    files[module] = source

    visit(path.partition(":")[0] for path in import_paths)
    return files


def _sources(module: str, folders: Sequence[str]) -> Iterator[Path]:
    stems = (Path(folder, *module.split(".")) for folder in folders)
    files = (file for stem in stems for file in (stem / "__init__.py", Path(f"{stem}.py")))
    return filter(Path.is_file, files)


def _imports(module: str, source: Path) -> Iterator[str]:
    package = module if source.name == "__init__.py" else module.rpartition(".")[0]
    if package:
        yield package
    # Importing the module reports these errors better.
    with suppress(SyntaxError, ValueError, ImportError):
        for node in ast.walk(ast.parse(source.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), package)
                yield from (base, *(f"{base}.{alias.name}" for alias in node.names))
