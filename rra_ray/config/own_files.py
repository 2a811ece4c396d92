"""The user's files that settings name. Their content is part of what a study is."""

import hashlib
from collections.abc import Sequence
from importlib.machinery import PathFinder
from pathlib import Path

from rra_ray.config.space import SearchSpace


def own_file_hashes(space: SearchSpace, import_folders: Sequence[str]) -> dict[str, str]:
    """By module name or path. Nothing is imported; a missing file is reported when it is used."""
    files: dict[str, str | None] = {}
    for _, settings in space.extremes():
        for module in (path.partition(":")[0] for path in settings.model.import_paths):
            files[module] = _source_of(module, import_folders)
        if vectors := settings.model.code_embeddings:
            files[vectors] = vectors
    return {
        name: hashlib.sha256(Path(file).read_bytes()).hexdigest()
        for name, file in files.items()
        if file and Path(file).is_file()
    }


def _source_of(module: str, folders: Sequence[str]) -> str | None:
    *packages, last = module.split(".")
    spec = PathFinder.find_spec(last, [str(Path(folder, *packages)) for folder in folders])
    return spec.origin if spec else None
