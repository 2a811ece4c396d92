"""From a source to a dataset on disk."""

from collections.abc import Mapping, Sequence
from functools import partial
from importlib import import_module
from os import PathLike
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from rra_ray.config.cohort import Cohort
from rra_ray.data.cohort.build import build_draft
from rra_ray.data.cohort.label_file import open_labels
from rra_ray.data.cohort.load import fit_cohort, load_cohort
from rra_ray.data.dataset import Dataset
from rra_ray.data.destination import store_dataset
from rra_ray.data.draft import Draft
from rra_ray.data.extra import Extra
from rra_ray.data.request import Progress, Request, silent
from rra_ray.data.sources.registry import SOURCES
from rra_ray.data.split import divide_draft
from rra_ray.data.tables.file import TableLike, locate_table
from rra_ray.data.writer import write_dataset
from rra_ray.errors import UserError
from rra_ray.storage import local_path


def prepare(
    source: str,
    path: str | Path | Mapping[str, Any] | None = None,
    *,
    out: str | Path,
    cohort: str | Path | None = None,
    labels: TableLike | None = None,
    label_meaning: str | None = None,
    channels: str | Sequence[str] | None = None,
    static: str | Sequence[str] | None = None,
    scores: str | Sequence[str] | None = None,
    hours: int | None = None,
    extra: TableLike | None = None,
    covariates: Sequence[str] = (),
    split: TableLike | None = None,
    test_share: float | None = None,
    stays: int | None = None,
    seed: int | None = None,
    progress: Progress = silent,
) -> Dataset:
    """Build a dataset in the folder `out`, replacing a dataset that is there.

    The arguments are those of `rra-ray prepare`. Those that a cohort file also has override it.
    A table may be a frame, and the mapping of `table` a dict.
    """
    given = {"channels": channels, "hours": hours, "stays": stays, "seed": seed}
    mapping = dict(path) if isinstance(path, Mapping) else None
    if mapping is None and not isinstance(path, str | PathLike | None):
        raise UserError("Give a path or a dict that maps your tables; frames go in the latter.")
    request = Request.parse(
        {"source": source, "covariates": covariates, "progress": progress, **given}
        | {
            "path": local_path(path) if isinstance(path, str | PathLike) else None,
            "mapping": mapping,
            "extra": extra,
            "cohort": cohort and str(cohort),
            "labels": labels,
            "label_meaning": label_meaning,
            "static": static or None,
            "scores": scores or None,
            "split": split,
            "test_share": test_share,
        },
        "prepare",
    )
    if request.path and not request.path.exists():
        raise UserError(f"There is no file or folder {request.path}.")
    return store_dataset(out, partial(_write, request))


def _write(request: Request, folder: Path) -> None:
    extra = None
    if request.extra:
        extra = Extra(locate_table(request.extra, "extra"), request.covariates)
        request = request.model_copy(update={"extra_columns": extra.columns})
    # The scratch file, private and nameless, takes the readings that would not fit in memory.
    with TemporaryFile(dir=folder) as scratch:
        draft = _read(request, scratch)
        write_dataset(extra.join(draft) if extra else draft, folder, request.progress)


def _read(request: Request, scratch: IO[bytes]) -> Draft:
    source = SOURCES[request.source]
    module, function = source.reader.split(":")
    read = getattr(import_module(module, "rra_ray.data.sources"), function)
    if source.cohort is None:
        labels = open_labels(request)
        draft = read(request, scratch, **source.arguments)
        draft, unlisted = labels.label_draft(draft) if labels else (draft, [])
        return divide_draft(draft, request, unlisted)
    overrides = {key: value for key, value in request if key in Cohort.model_fields}
    overrides["window_hours"] = request.hours
    # A file of labels lists its own stays, which the paper's rules would thin out unasked.
    preset = "all" if request.labels else source.cohort
    cohort = fit_cohort(load_cohort(request.cohort or preset, overrides), request.source)
    labels = open_labels(cohort, source.prediction_times)
    database = read(request.path or request.mapping, cohort, **source.arguments)
    return build_draft(database, cohort, labels, request, scratch)
