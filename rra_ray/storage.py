"""Writing files so that an interruption leaves the old content or the new, never a part."""

import os
from pathlib import Path

from rra_ray.errors import UserError


def local_path(location: str | Path) -> Path:
    if "://" in str(location):
        raise UserError(f"{location} is a URL; give a folder on a local or mounted disk.")
    return Path(location).expanduser().absolute()


def write_atomically(path: Path, content: bytes | str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def check_format(found: object, newest: int, path: Path) -> None:
    if not isinstance(found, int):
        raise UserError(f"{path} has no format_version, so rra-ray did not write it.")
    if found > newest:
        raise UserError(
            f"{path} has format version {found}, and this rra-ray reads up to {newest}; upgrade it."
        )
