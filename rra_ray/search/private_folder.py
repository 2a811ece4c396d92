"""The temporary folder of one search, which only its user can read."""

import shutil
import tempfile
from pathlib import Path

from rra_ray.errors import UserError

# Ray puts sockets up to 69 bytes below its folder, and on macOS a socket's path may have 103.
_MAX_PATH = 34
_SHORT = Path("/tmp")


def make_private_folder() -> Path:
    """It lies under TMPDIR. Where that is long, as on every Mac, the path is a short link to it."""
    folder = Path(tempfile.mkdtemp(prefix="rra-"))
    if len(bytes(folder)) <= _MAX_PATH:
        return folder
    try:
        (link := _SHORT / folder.name).symlink_to(folder)
    except OSError as error:
        folder.rmdir()
        raise UserError(
            f"{folder.parent} is too long a path for Ray, and a link to it could not be made "
            f"({error}). Set a shorter TMPDIR."
        ) from None
    return link


def remove_private_folder(path: Path) -> None:
    shutil.rmtree(path.resolve(), ignore_errors=True)
    if path.is_symlink():
        path.unlink()
