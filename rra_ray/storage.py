"""Files on a disk or in a bucket, written so that an interruption never leaves a part of one."""

import os
import re
import secrets
import shutil
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from pathlib import Path

from rra_ray.bucket import BucketPath
from rra_ray.errors import UserError
from rra_ray.shown import Shown

Location = Path | BucketPath
_REQUESTS = 16


class Damaged(UserError):
    """A study's file is missing, or is not what was written."""


def damaged(file: Location) -> Damaged:
    return Damaged(
        f"{file} is {'damaged' if file.exists() else 'missing'}. Restore it, or run "
        "`rra-ray tune STUDY`, which mends it."
    )


def locate(place: str | Location) -> Location:
    if isinstance(place, Shown):
        raise UserError(f"A {type(place).__name__} does not go here; check the arguments' order.")
    if "://" not in str(place):
        return local_path(str(place))
    url = re.fullmatch(r"(s3)://([^/@?]+(?:/[^?]*?)?)/*", str(place))
    if not url:
        raise UserError(
            "A URL must have the form s3://BUCKET/PATH. Give credentials and an "
            "endpoint in the environment (AWS_ENDPOINT_URL), where no study records them."
        )
    return BucketPath(url[1], url[2])


def local_path(location: str | Path) -> Path:
    if "://" in str(location):
        raise UserError(f"{location} is a URL; give a folder on a local or mounted disk.")
    return Path(location).expanduser().absolute()


def write_atomically(path: Location, content: bytes | str, mode: int = 0o666) -> None:
    content = content.encode() if isinstance(content, str) else content
    if isinstance(path, BucketPath):
        return path.write_bytes(content)
    path.parent.mkdir(parents=True, exist_ok=True)
    # Its own name, since a worker that was given up for lost may still be writing.
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        partial.touch(mode)
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_together(files: Mapping[Location, bytes]) -> None:
    """Each atomically, in any order. A bucket's requests then overlap."""
    context = copy_context()  # It says who is told of an outage, such as a worker's watchdog.

    def write(path: Location) -> None:
        context.copy().run(write_atomically, path, files[path])

    with ThreadPoolExecutor(_REQUESTS) as threads:
        in_bucket = len(files) > 1 and all(isinstance(path, BucketPath) for path in files)
        list((threads.map if in_bucket else map)(write, files))


def files_under(folder: Location) -> dict[Location, int]:
    """Every file below a folder that is not hidden, in order of path, with its size."""
    if isinstance(folder, BucketPath):
        return {file: size for file, size in sorted(folder.sizes().items()) if file.name[0] != "."}
    return {file: file.stat().st_size for file in sorted(folder.rglob("[!.]*")) if file.is_file()}


def remove_partial_files(folder: Location) -> None:
    for file in folder.rglob(".*.partial") if isinstance(folder, Path) else ():
        file.unlink(missing_ok=True)


def remove_folder(folder: Location) -> None:
    if isinstance(folder, BucketPath):
        folder.remove_contents()
    elif folder.exists():
        shutil.rmtree(folder)


def check_format(found: object, newest: int, path: Location) -> None:
    if not isinstance(found, int):
        raise UserError(f"{path} has no format_version, so rra-ray did not write it.")
    if found > newest:
        raise UserError(
            f"{path} has format version {found}, and this rra-ray reads up to {newest}; upgrade it."
        )
