"""Files of stay-level data outside the study's folder, which only their owner may read."""

from pathlib import Path

from rra_ray.errors import UserError
from rra_ray.storage import Location, locate, write_atomically


def private_destination(place: str | Path, *suffixes: str) -> Location:
    """Checked before the work, so that none is lost."""
    path = locate(place)
    if not path.name.lower().endswith(suffixes) or (isinstance(path, Path) and path.is_dir()):
        raise UserError(f"{place} must name a file that ends in {' or '.join(suffixes)}.")
    if path.name in ("trials.csv", "folds.csv") and (path.parent / "study.yaml").exists():
        raise UserError(f"{place} is one of a study's own files; choose another name.")
    folders = (
        path.resolve().parents if isinstance(path, Path) else [path.parent, path.parent.parent]
    )
    if any(own.name == "report" and (own.parent / "study.yaml").exists() for own in folders):
        raise UserError(f"{place} would put patient data in a study's shareable report folder.")
    if isinstance(path, Path):
        path.parent.mkdir(parents=True, exist_ok=True)
    return path


def write_privately(path: Location, content: bytes) -> None:
    write_atomically(path, content, mode=0o600)
