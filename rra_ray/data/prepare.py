"""From a source to a dataset on disk."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryFile

from rra_ray.config.cohort_options import PrepareOptions
from rra_ray.data.cohort.build import build_draft
from rra_ray.data.cohort.load import load_cohort
from rra_ray.data.dataset import Dataset
from rra_ray.data.destination import replacing, uploading
from rra_ray.data.draft import Draft
from rra_ray.data.extra import Extra
from rra_ray.data.progress import Progress, silent
from rra_ray.data.request import Request
from rra_ray.data.sources.eicu import read_eicu, within_hospital_stay
from rra_ray.data.sources.mimic import read_mimic
from rra_ray.data.sources.physionet2012 import read_physionet2012
from rra_ray.data.sources.simulated import read_simulated
from rra_ray.data.sources.table import read_table
from rra_ray.data.writer import write_dataset
from rra_ray.errors import UserError
from rra_ray.storage import Location, local_path, locate

DEFAULT_SIMULATED_STAYS = 2000
_MIMIC_VERSIONS = {"mimic3": 3, "mimic4": 4}


def prepare(
    source: str,
    path: str | Path | None = None,
    *,
    out: str | Path,
    cohort: str | Path | None = None,
    channels: str | Sequence[str] | None = None,
    hours: int | None = None,
    extra: str | Path | None = None,
    covariates: Sequence[str] = (),
    stays: int | None = None,
    seed: int | None = None,
    progress: Progress = silent,
) -> Dataset:
    """Build a dataset in the folder `out`, replacing a dataset that is there.

    The arguments are those of `rra-ray prepare`. `channels` and `hours` override the cohort's.
    """
    files = {"path": path, "cohort": cohort, "extra": extra}
    given = {"channels": channels, "hours": hours, "stays": stays, "seed": seed}
    options = PrepareOptions.parse(
        {"source": source.lower(), "covariates": covariates, **given}
        | {name: str(file) for name, file in files.items() if file is not None},
        "prepare",
    )
    try:
        return _build(options, locate(out), progress)
    except OSError as error:
        raise UserError(f"Could not prepare {out}: {error}") from error


def _build(options: PrepareOptions, out: Location, progress: Progress) -> Dataset:
    location = None if options.path is None else local_path(options.path)
    if location and not location.exists():
        raise UserError(f"There is no file or folder {location}.")
    own_columns = Extra(local_path(options.extra), options.covariates) if options.extra else None
    out = out.resolve() if isinstance(out, Path) else out
    staging = replacing(out) if isinstance(out, Path) else uploading(out)
    with staging as folder, TemporaryFile(dir=folder) as scratch:
        request = Request(
            options.source, location, options.channels, options.hours, scratch, progress
        )
        draft = _read(request, options)
        write_dataset(own_columns.join(draft) if own_columns else draft, folder, progress)
    return Dataset(out)


def _read(request: Request, options: PrepareOptions) -> Draft:
    source, path = request.source, request.path
    if source == "simulated":
        return read_simulated(request, options.stays or DEFAULT_SIMULATED_STAYS, options.seed or 0)
    if source == "physionet2012":
        return read_physionet2012(request)
    assert path is not None
    cohort = load_cohort(
        options.cohort or ("rra" if source in _MIMIC_VERSIONS else "all"),
        {"channels": options.channels, "window_hours": options.hours},
    )
    if source == "eicu":
        cohort = within_hospital_stay(cohort)
        database = read_eicu(path, cohort)
    elif source == "table":
        database = read_table(path)
    else:
        database = read_mimic(path, cohort, _MIMIC_VERSIONS[source])
    return build_draft(database, cohort, request)
