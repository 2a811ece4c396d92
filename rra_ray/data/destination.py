"""Putting a dataset folder in place whole or not at all."""

import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock, Timeout

from rra_ray.bucket import BucketPath
from rra_ray.data.dataset import Dataset
from rra_ray.data.manifest import PART_NAME
from rra_ray.errors import UserError
from rra_ray.storage import files_under, locate, remove_folder


def store_dataset(out: str | Path, write: Callable[[Path], None]) -> Dataset:
    """`write` fills an empty folder, which then becomes `out`."""
    try:
        place = locate(out)
        place = place.resolve() if isinstance(place, Path) else place
        with replacing(place) if isinstance(place, Path) else uploading(place) as folder:
            write(folder)
    except OSError as error:
        raise UserError(f"Could not prepare {out}: {error}") from error
    return Dataset(place)


@contextmanager
def uploading(out: BucketPath) -> Iterator[Path]:
    """Yield an empty private folder, which is copied to `out` if the block succeeds."""
    # Parts without a manifest are what an interrupted upload leaves.
    if any(
        file.parent != out / "stays" or not re.fullmatch(PART_NAME, file.name)
        for file in files_under(out)
    ):
        raise UserError(
            f"{out} is not empty, and a bucket cannot replace a dataset in one step. "
            "Give another --out."
        )
    with TemporaryDirectory() as folder:
        yield Path(folder)
        remove_folder(out / "stays")
        Dataset(folder).copy_to(out)


@contextmanager
def replacing(out: Path) -> Iterator[Path]:
    """Yield an empty private folder, which takes the place of `out` if the block succeeds."""
    if out.is_mount():
        raise UserError(f"{out} is a mount point, which cannot be replaced; give a folder in it.")
    _check_replaceable(out)
    work = out.with_name(f".{out.name}.partial")
    new, old = work / "new", work / "old"
    work.mkdir(mode=0o700, parents=True, exist_ok=True)

    def restore() -> None:
        if old.exists() and not out.exists():
            old.rename(out)

    try:
        lock = FileLock(work / "lock").acquire(blocking=False)
    except Timeout:
        raise UserError(f"Another `rra-ray prepare` is writing {out}; wait for it.") from None
    with lock:
        try:
            # A killed run may have left either folder behind.
            restore()
            for leftover in (new, old):
                shutil.rmtree(leftover, ignore_errors=True)
            new.mkdir(mode=0o700)
            yield new
            _check_replaceable(out)
            if out.exists():
                out.rename(old)
            new.rename(out)
        finally:
            restore()
            shutil.rmtree(work, ignore_errors=True)


def _check_replaceable(out: Path) -> None:
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return
    try:
        parts = Dataset(out).manifest.parts
    except UserError:
        raise UserError(
            f"{out} exists and is not a dataset that this rra-ray can replace; give another --out."
        ) from None
    ours = {out / "manifest.json", out / "stays", *(out / "stays" / name for name in parts)}
    for path in out.rglob("*"):
        if path not in ours and path.name != ".DS_Store":
            raise UserError(
                f"Replacing the dataset {out} would delete {path}; move it or give another --out."
            )
