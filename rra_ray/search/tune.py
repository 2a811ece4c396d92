"""`tune`: from a search space and a dataset to a study."""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from rra_ray.config.space import SearchSpace
from rra_ray.config.space_file import LoadedSpace, load_space
from rra_ray.data.dataset import Dataset
from rra_ray.data.features import select_columns
from rra_ray.data.folds import ROSTER_COLUMNS, FoldPlan, Roster
from rra_ray.errors import UserError
from rra_ray.results import final_model, study_setup
from rra_ray.results.lock import study_lock
from rra_ray.results.study import Study
from rra_ray.results.tables import write_tables
from rra_ray.search.plan import next_runs
from rra_ray.search.request import Request
from rra_ray.search.status import Status
from rra_ray.search.supervisor import supervise
from rra_ray.storage import locate

TRIALS_PER_GPU = 2


def tune(
    space: str | Path,
    data: str | Path | None = None,
    *,
    out: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    workers_per_trial: int = 1,
    trials_per_gpu: int = TRIALS_PER_GPU,
    address: str | None = None,
    progress: Callable[[Status], None] = lambda status: None,
) -> Study:
    """Run or continue a search. Without `data` or $RRA_DATA, run its demo on simulated stays."""
    if min(workers_per_trial, trials_per_gpu) < 1:
        raise UserError("workers_per_trial and trials_per_gpu must be at least 1.")
    data = data or os.environ.get("RRA_DATA") or None
    loaded = load_space(space, overrides, demo=data is None)
    with _open_data(data, loaded) as dataset:
        _check_fit(loaded.space, dataset)
        path = locate(out) if out else study_setup.default_location(loaded.space, dataset)
        study_setup.claim_folder(path)
        with study_lock(path) as check_lock:
            study_setup.check_same_study(path, loaded.space, dataset)
            study = study_setup.write_study(path, loaded.space, dataset, demo=data is None)
            request = Request(
                space=loaded.space,
                dataset=study.dataset().path,
                study=path,
                address=address or os.environ.get("RAY_ADDRESS") or None,
                workers_per_trial=workers_per_trial,
                trials_per_gpu=trials_per_gpu,
                import_folders=(str(loaded.file.parent), str(Path.cwd()), *sys.path),
            )
            try:
                if not _is_complete(study):
                    supervise(request, progress, check_lock)
            except BaseException:
                # What has ended can still be read; a failure here must not hide the first one.
                with suppress(OSError, UserError):
                    check_lock()
                    write_tables(Study(path))
                raise
            study = Study(path, trust_code=True)
            write_tables(study)
    _check_outcome(study)
    return study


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
    roster = Roster(dataset.read("development", ROSTER_COLUMNS))
    for outer_fold in (None, *range(space.outer_folds or 0)):
        roster.folds(FoldPlan(space.folds, space.seed, space.outer_folds, outer_fold))


def _is_complete(study: Study) -> bool:
    if next_runs(study.space, study.runs) or any(run.retry for run in study.runs.values()):
        return False
    return study.winner is None or final_model.is_current(study, study.winner)


def _check_outcome(study: Study) -> None:
    failed = [run for run in study.runs.values() if run.error]
    if broken := [run for run in failed if run.retry]:
        raise UserError(
            f"{len(broken)} of {len(study.runs)} trials broke off; {broken[0].trial} with: "
            f"{broken[0].error}\nThe others are in {study.path}, and details in its ray.log. "
            "Run the same command again to retry."
        )
    if study.winner is None:
        raise UserError(f"No trial finished. {failed[0].trial}: {failed[0].error}")
