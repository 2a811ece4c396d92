"""What the user asked of a source."""

from dataclasses import dataclass
from pathlib import Path
from typing import IO

from rra_ray.data.progress import Progress

DEFAULT_HOURS = 48


@dataclass(frozen=True)
class Request:
    source: str
    path: Path | None
    channels: tuple[str, ...] | None
    hours: int | None
    scratch: IO[bytes]
    """A private, nameless file for readings that would not fit in memory."""
    progress: Progress
