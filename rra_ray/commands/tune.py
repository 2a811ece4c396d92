"""`tune`: from a search space and a dataset to a study."""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from threading import Thread
from typing import Any, TypedDict, Unpack

from rra_ray.analysis.damaged_results import set_aside_damaged
from rra_ray.commands.updating import updating_folder
from rra_ray.config.own_files import own_file_hashes, watch_code_vectors
from rra_ray.config.space import SearchSpace
from rra_ray.config.space_file import LoadedSpace, load_space
from rra_ray.data.dataset import Dataset
from rra_ray.data.features import select_columns
from rra_ray.data.folds import FoldPlan, StayIndex, read_index
from rra_ray.errors import UserError, nearest
from rra_ray.search.address import resolve_address
from rra_ray.search.driver_process import run_driver
from rra_ray.search.request import Preview, Request
from rra_ray.storage import locate
from rra_ray.study import final_model, identity
from rra_ray.study.events import refresh_events
from rra_ray.study.lock import CheckLock
from rra_ray.study.plan import Status, next_runs
from rra_ray.study.repair import reopen_damaged
from rra_ray.study.study import Study, StudyFile
from rra_ray.study.tables import write_tables

TRIALS_PER_GPU = 2


class Incomplete(UserError):
    """Some trials broke off. `study` holds the results of the others."""

    def __init__(self, study: Study, message: str) -> None:
        super().__init__(message)
        self.study = study


class Options(TypedDict, total=False):
    """The options of `rra-ray tune`; `overrides` holds what `--set` would give."""

    out: str | Path | None
    overrides: Mapping[str, Any] | None
    workers_per_trial: int
    trials_per_gpu: int
    address: str | None
    progress: Callable[[Status], None]


def tune(space: str | Path, data: str | Path | None = None, **options: Unpack[Options]) -> Study:
    """Run or continue a search. Without `data` or $RRA_DATA, run its demo on simulated stays."""
    progress = options.get("progress", _ignore)
    with _checked_request(space, data, options) as (request, dataset, record):
        path = request.study
        identity.claim_folder(path)
        with updating_folder(path, trust_code=True) as update:
            identity.check_same_study(path, record)
            identity.write_study(path, record, dataset)
            reopen_damaged(path)
            refresh_events(Study(path))
            _search(request, progress, update.check_lock)
            set_aside_damaged(update.study)
            progress(Status("Writing the report"))
    _check_outcome(update.study)
    return update.study


def dry_run(
    space: str | Path, data: str | Path | None = None, **options: Unpack[Options]
) -> Preview:
    """What `tune` would do with the same arguments. Nothing is written."""
    with _checked_request(space, data, options) as (request, _, record):
        identity.check_same_study(request.study, record)
        progress = options.get("progress", _ignore)
        preview: Preview = run_driver(replace(request, dry_run=True), progress, lambda: None)
    return preview


def _ignore(status: Status) -> None:
    pass


@contextmanager
def _checked_request(
    space: str | Path, data: str | Path | None, options: Options
) -> Iterator[tuple[Request, Dataset, StudyFile]]:
    for name in options.keys() - Options.__annotations__.keys():
        raise UserError(f"There is no option {name!r}. {nearest(name, Options.__annotations__)}")
    workers = options.get("workers_per_trial", 1)
    trials_per_gpu = options.get("trials_per_gpu", TRIALS_PER_GPU)
    if min(workers, trials_per_gpu) < 1:
        raise UserError("workers_per_trial and trials_per_gpu must be at least 1.")
    data = data or os.environ.get("RRA_DATA") or None
    loaded = load_space(space, options.get("overrides"), demo=data is None)
    with _open_data(data, loaded) as dataset:
        _check_fit(loaded.space, dataset)
        folders = (*sys.path, str(loaded.file.parent), str(Path.cwd()))
        own_files = own_file_hashes(loaded.space, folders)
        record = identity.describe_study(loaded.space, dataset, own_files, demo=data is None)
        out = options.get("out")
        request = Request(
            space=loaded.space,
            dataset=dataset,
            study=locate(out) if out else identity.default_location(record),
            address=resolve_address(options.get("address")),
            workers_per_trial=workers,
            trials_per_gpu=trials_per_gpu,
            import_folders=folders,
        )
        yield request, dataset, record


@contextmanager
def _open_data(data: str | Path | None, loaded: LoadedSpace) -> Iterator[Dataset]:
    if data:
        yield Dataset(data)
        return
    from rra_ray.data.prepare import prepare

    with tempfile.TemporaryDirectory() as folder:
        yield prepare("simulated", out=Path(folder) / "demo", stays=loaded.demo_stays)


def _check_fit(space: SearchSpace, dataset: Dataset) -> None:
    for inputs in {settings.inputs for _, settings in space.extremes()}:
        select_columns(dataset.manifest.columns, inputs)
    stay_index = StayIndex(read_index(dataset))
    least = min(settings.train.fraction for _, settings in space.extremes())
    for outer_fold in (None, *range(space.outer_folds or 0)):
        plan = FoldPlan(space.folds, space.seed, space.outer_folds, outer_fold)
        stay_index.thinned(plan, least, space.seed)


def _search(request: Request, progress: Callable[[Status], None], check_lock: CheckLock) -> None:
    check_vectors = watch_code_vectors(request.space)

    def check() -> None:
        check_lock()
        check_vectors()

    try:
        if not _is_complete(Study(request.study)):
            # The report's libraries load while this process would only wait.
            Thread(target=import_module, args=["rra_ray.reporting.build"]).start()
            run_driver(request, progress, check)
    except BaseException:
        # What has ended can still be read; a failure here must not hide the first one.
        with suppress(OSError, UserError):
            check_lock()
            write_tables(Study(request.study))
        raise


def _is_complete(study: Study) -> bool:
    if next_runs(study.space, study.runs) or any(run.retry for run in study.runs.values()):
        return False
    return study.winner is None or final_model.is_current(study)


def _check_outcome(study: Study) -> None:
    failed = [run for run in study.runs.values() if run.error]
    if broken := [run for run in failed if run.retry]:
        raise Incomplete(
            study,
            f"{len(broken)} of {len(study.runs)} trials broke off; {broken[0].trial} with: "
            f"{broken[0].error}\nThe others are in {study.path}, and details in its ray.log. "
            "Run the same command again to retry.",
        )
    if study.winner is None:
        raise UserError(f"No trial finished. {failed[0].trial}: {failed[0].error}")
