"""Files of stay-level data outside the study's folder, which only their owner may read."""

from pathlib import Path

from rra_ray.errors import UserError
from rra_ray.storage import Location, locate, write_atomically
from rra_ray.study.layout import Layout


def private_destination(place: str | Path, *suffixes: str) -> Location:
    """Checked before the work, so that none is lost."""
    path = locate(place)
    if not path.name.lower().endswith(suffixes) or (isinstance(path, Path) and path.is_dir()):
        raise UserError(f"{place} must name a file that ends in {' or '.join(suffixes)}.")
    beside = Layout(path.parent)
    if path in (beside.trials_table, beside.folds_table) and beside.study_file.exists():
        raise UserError(f"{place} is one of a study's own files; choose another name.")
    folders = (
        path.resolve().parents if isinstance(path, Path) else [path.parent, path.parent.parent]
    )
    studies = (Layout(own.parent) for own in folders if own == Layout(own.parent).report)
    if any(study.study_file.exists() for study in studies):
        raise UserError(f"{place} would put patient data in a study's shareable report folder.")
    if isinstance(path, Path):
        path.parent.mkdir(parents=True, exist_ok=True)
    return path


def write_privately(path: Location, content: bytes) -> None:
    write_atomically(path, content, mode=0o600)
