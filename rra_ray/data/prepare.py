"""From a source to a dataset on disk."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from rra_ray.data.cohort.build import build_draft
from rra_ray.data.cohort.label_file import open_labels
from rra_ray.data.cohort.load import fit_cohort, load_cohort
from rra_ray.data.dataset import Dataset
from rra_ray.data.destination import replacing, uploading
from rra_ray.data.draft import Draft
from rra_ray.data.extra import Extra
from rra_ray.data.request import Progress, Request, silent
from rra_ray.data.sources.registry import SOURCES
from rra_ray.data.split import divide_draft
from rra_ray.data.writer import write_dataset
from rra_ray.errors import UserError
from rra_ray.storage import Location, local_path, locate


def prepare(
    source: str,
    path: str | Path | None = None,
    *,
    out: str | Path,
    cohort: str | Path | None = None,
    labels: str | Path | None = None,
    label_meaning: str | None = None,
    channels: str | Sequence[str] | None = None,
    static: str | Sequence[str] | None = None,
    scores: str | Sequence[str] | None = None,
    hours: int | None = None,
    extra: str | Path | None = None,
    covariates: Sequence[str] = (),
    split: str | Path | None = None,
    test_share: float | None = None,
    stays: int | None = None,
    seed: int | None = None,
    progress: Progress = silent,
) -> Dataset:
    """Build a dataset in the folder `out`, replacing a dataset that is there.

    The arguments are those of `rra-ray prepare`. Those that a cohort file also has override it.
    """
    given = {"channels": channels, "hours": hours, "stays": stays, "seed": seed}
    files = {"path": path, "extra": extra}
    request = Request.parse(
        {"source": source, "covariates": covariates, "progress": progress, **given}
        | {name: local_path(file) for name, file in files.items() if file is not None}
        | {
            "cohort": cohort and str(cohort),
            "labels": labels and str(labels),
            "label_meaning": label_meaning,
            "static": static or None,
            "scores": scores or None,
            "split": split and str(split),
            "test_share": test_share,
        },
        "prepare",
    )
    try:
        return _build(request, locate(out))
    except OSError as error:
        raise UserError(f"Could not prepare {out}: {error}") from error


def _build(request: Request, out: Location) -> Dataset:
    if request.path and not request.path.exists():
        raise UserError(f"There is no file or folder {request.path}.")
    extra = Extra(request.extra, request.covariates) if request.extra else None
    if extra:
        request = request.model_copy(update={"extra_columns": extra.columns})
    out = out.resolve() if isinstance(out, Path) else out
    staging = replacing(out) if isinstance(out, Path) else uploading(out)
    # The scratch file, private and nameless, takes the readings that would not fit in memory.
    with staging as folder, TemporaryFile(dir=folder) as scratch:
        draft = _read(request, scratch)
        write_dataset(extra.join(draft) if extra else draft, folder, request.progress)
    return Dataset(out)


def _read(request: Request, scratch: IO[bytes]) -> Draft:
    source = SOURCES[request.source]
    module, function = source.reader.split(":")
    read = getattr(import_module(module, "rra_ray.data.sources"), function)
    if source.cohort is None:
        labels = open_labels(request)
        draft = read(request, scratch, **source.arguments)
        draft, unlisted = labels.label_draft(draft) if labels else (draft, [])
        return divide_draft(draft, request, unlisted)
    overrides: dict[str, object] = {"channels": request.channels, "window_hours": request.hours}
    overrides |= {"split": request.split, "test_share": request.test_share}
    overrides |= {"static": request.static, "scores": request.scores}
    overrides |= {"labels": request.labels, "label_meaning": request.label_meaning}
    # A file of labels lists its own stays, which the paper's rules would thin out unasked.
    preset = "all" if request.labels else source.cohort
    cohort = fit_cohort(load_cohort(request.cohort or preset, overrides), request.source)
    labels = open_labels(cohort)
    database = read(request.path, cohort, **source.arguments)
    return build_draft(database, cohort, labels, request, scratch)
