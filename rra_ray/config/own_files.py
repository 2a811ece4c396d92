"""The user's files that settings name. Their content is part of what a study is."""

import ast
import hashlib
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.util import resolve_name
from pathlib import Path

from rra_ray.config.space import SearchSpace


def own_file_hashes(space: SearchSpace, import_folders: Sequence[str]) -> dict[str, str]:
    """By module name or path. Nothing is imported; a missing file is reported when it is used."""
    models = {settings.model for _, settings in space.extremes()}
    files = {path: Path(path) for model in models if (path := model.code_embeddings)}
    pending = [path.partition(":")[0] for model in models for path in model.import_paths]
    folders = [folder for folder in import_folders if not is_installed(Path(folder))]
    while pending:
        module = pending.pop()
        if module not in files and (source := _source_of(module, folders)):
            files[module] = source
            pending += _imports(module, source)
    return {
        name: hashlib.sha256(file.read_bytes()).hexdigest()
        for name, file in sorted(files.items())
        if file.is_file()
    }


def is_installed(path: Path) -> bool:
    """Part of Python, of a library or of this package, and so not the user's own."""
    homes = (Path(sysconfig.get_path("stdlib")), Path(__file__).parents[1])
    in_library = {"site-packages", "dist-packages"} & set(path.parts)
    return bool(in_library) or any(map(path.is_relative_to, homes))


def _source_of(module: str, folders: Sequence[str]) -> Path | None:
    stems = (Path(folder, *module.split(".")) for folder in folders)
    files = (file for stem in stems for file in (stem / "__init__.py", Path(f"{stem}.py")))
    return next((file for file in files if file.is_file() and not is_installed(file)), None)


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
