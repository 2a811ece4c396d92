"""From a source to a dataset on disk."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryFile

from rra_ray.config.cohort_options import SOURCES, PrepareOptions
from rra_ray.data.dataset import Dataset
from rra_ray.data.destination import replacing
from rra_ray.data.draft import Draft
from rra_ray.data.progress import Progress, silent
from rra_ray.data.request import Request
from rra_ray.data.sources.physionet2012 import read_physionet2012
from rra_ray.data.sources.simulated import read_simulated
from rra_ray.data.writer import write_dataset
from rra_ray.errors import UserError, nearest
from rra_ray.storage import local_path

DEFAULT_SIMULATED_STAYS = 2000


def prepare(
    source: str,
    path: str | Path | None = None,
    *,
    out: str | Path,
    cohort: str | Path | None = None,
    channels: str | Sequence[str] | None = None,
    hours: int | None = None,
    stays: int | None = None,
    seed: int | None = None,
    progress: Progress = silent,
) -> Dataset:
    """Build a dataset in the folder `out`, replacing a dataset that is there."""
    if source not in SOURCES:
        raise UserError(f"There is no source {source!r}. {nearest(source, SOURCES)}")
    if isinstance(channels, str):
        channels = [name.strip() for name in channels.split(",")]
    options = PrepareOptions.parse(
        {"channels": channels, "hours": hours, "stays": stays, "seed": seed}, "prepare"
    )
    location = None if path is None else local_path(path)
    if location and not location.exists():
        raise UserError(f"There is no file or folder {location}.")
    destination = local_path(out).resolve()
    with replacing(destination) as folder, TemporaryFile(dir=folder) as scratch:
        request = Request(
            source, location, cohort, options.channels, options.hours, scratch, progress
        )
        write_dataset(_read(request, options), folder, progress)
    return Dataset(destination)


def _read(request: Request, options: PrepareOptions) -> Draft:
    if request.source == "simulated":
        return read_simulated(request, options.stays or DEFAULT_SIMULATED_STAYS, options.seed or 0)
    return read_physionet2012(request)
