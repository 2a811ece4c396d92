"""Reading the files that commands leave for each other, with one remedy for any damage."""

import io
from collections.abc import Callable, Iterable
from typing import TypeVar
from zipfile import ZipFile

from pydantic import BaseModel, ValidationError

from rra_ray.storage import Damaged, Location, damaged

Content = TypeVar("Content", bound=BaseModel)


def read_stored(file: Location) -> bytes:
    try:
        return file.read_bytes()
    except FileNotFoundError:
        raise damaged(file) from None


def read_record(kind: type[Content], file: Location) -> Content:
    try:
        return kind.model_validate_json(read_stored(file))
    except ValidationError:
        raise damaged(file) from None


def read_weights(file: Location) -> bytes:
    """Every model is stored as a zip archive, whose checksums `torch.load` does not look at."""
    content = read_stored(file)
    try:
        whole = ZipFile(io.BytesIO(content)).testzip() is None
    except Exception:  # Which error depends on the header field that is hit.
        whole = False
    if not whole:
        raise damaged(file)
    return content


def are_whole(files: Iterable[Location], read: Callable[[Location], object]) -> bool:
    try:
        for file in files:
            read(file)
    except Damaged:
        return False
    return True
