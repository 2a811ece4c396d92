"""From the arguments of `tune`, in any of their forms, to a checked request."""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, TypedDict, cast

from rra_ray.bucket import BucketPath
from rra_ray.commands.opening import DatasetLike, StudyLike, open_dataset
from rra_ray.config.own_classes import install, notebook_modules
from rra_ray.config.own_files import import_paths, own_file_hashes, own_source
from rra_ray.config.space import SearchSpace
from rra_ray.config.space_file import SpaceLike, load_space, names_a_study
from rra_ray.data.dataset import Dataset
from rra_ray.data.features import select_columns
from rra_ray.data.folds import FoldPlan, StayIndex, read_index
from rra_ray.errors import UserError, nearest
from rra_ray.search.address import resolve_address
from rra_ray.search.request import Request
from rra_ray.storage import locate
from rra_ray.study import identity
from rra_ray.study.final_model import Member
from rra_ray.study.layout import Layout
from rra_ray.study.own_code import admit_code
from rra_ray.study.progress import Status
from rra_ray.study.run import Run
from rra_ray.study.study import Study, StudyFile

TRIALS_PER_GPU = 2
_MOST_STACKED = 32
"""Each trial may need a CUDA stream to itself, and torch has so many."""


class Options(TypedDict, total=False):
    """The options of `rra-ray tune`; `overrides` holds what `--set` would give."""

    out: StudyLike | None
    overrides: Mapping[str, Any] | None
    workers_per_trial: int
    trials_per_gpu: int
    stacked_trials: int
    address: str | None
    progress: Callable[[Status], None] | None
    trust_code: bool
    started_at: float
    """The `time.time()` from which `budget_minutes` runs, if that is before the call."""


@contextmanager
def checked_request(
    space: SpaceLike | StudyLike, data: DatasetLike | None, options: Options
) -> Iterator[tuple[Request, StudyFile]]:
    for name in options.keys() - Options.__annotations__.keys():
        raise UserError(f"There is no option {name!r}. {nearest(name, Options.__annotations__)}")
    started_at = options.get("started_at", time.time())
    workers = options.get("workers_per_trial", 1)
    trials_per_gpu = options.get("trials_per_gpu", TRIALS_PER_GPU)
    if min(workers, trials_per_gpu) < 1:
        raise UserError("workers_per_trial and trials_per_gpu must be at least 1.")
    if not 0 <= (stacked := options.get("stacked_trials", 0)) <= _MOST_STACKED:
        raise UserError(f"--stacked-trials is {stacked}; give 1 to {_MOST_STACKED}, or 0 for none.")
    if stacked and workers > 1:
        raise UserError(
            "Stacked trials have one worker: drop --stacked-trials or --workers-per-trial."
        )
    out, overrides = options.get("out"), options.get("overrides")
    trusted = options.get("trust_code", False) or (isinstance(space, Study) and space.trust_code)
    dataset = None if data is None or data == "" else open_dataset(data)
    if isinstance(space, Study | BucketPath) or names_a_study(space):
        study = Study(cast("StudyLike", space), trust_code=trusted)
        study.admit_code(import_paths(study.space))
        loaded, out = load_space(study.record.settings, overrides), out or study
        demo = dataset is None and study.record.data.path is None
        dataset = dataset or _own_dataset(study)
        demo_stays = 0 if dataset else study.manifest.stays
    else:
        if dataset is None and (default := os.environ.get("RRA_DATA")):
            dataset = Dataset(default)
        loaded = load_space(space, overrides, demo=(demo := dataset is None))
        demo_stays = loaded.demo_stays
    with nullcontext(dataset) if dataset else _simulated(demo_stays) as dataset:
        _check_fit(loaded.space, dataset)
        folders = (*sys.path, str(loaded.folder), str(Path.cwd()))
        # A file may name a notebook's class by the path that an earlier study gave it.
        for module in notebook_modules(import_paths(loaded.space)):
            if source := own_source(module, folders):
                install(source.read_bytes())
        own_files = own_file_hashes(loaded.space, folders)
        record = identity.describe_study(loaded.space, dataset, own_files, demo=demo)
        out = out.path if isinstance(out, Study) else out
        request = Request(
            space=loaded.space,
            dataset=dataset,
            study=locate(out) if out else identity.default_location(record),
            address=resolve_address(options.get("address")),
            workers_per_trial=workers,
            trials_per_gpu=trials_per_gpu,
            stacked_trials=stacked,
            import_folders=folders,
            trust_code=trusted,
            started_at=started_at,
        )
        yield request, record


def admit_records(request: Request, runs: Iterable[Run], members: Iterable[Member] = ()) -> None:
    """A search trusts the code that its space names, but someone else's records can name more."""
    space, recorded = request.space, [member.settings for member in members]
    for run in runs:
        with suppress(UserError, KeyError):  # Such a trial builds no model.
            recorded.append(space.settings(run.variant, run.searched))
    named = {path for settings in recorded for path in settings.model.import_paths}
    admit_code(Layout(request.study), sorted(named - {*import_paths(space)}), request.trust_code)


def _own_dataset(study: Study) -> Dataset | None:
    """None for a demo whose stays must be simulated again."""
    if study.record.data.path:
        return study.dataset()
    with suppress(UserError):
        (dataset := study.dataset()).read()
        return dataset
    return None


@contextmanager
def _simulated(stays: int) -> Iterator[Dataset]:
    from rra_ray.data.prepare import prepare

    with tempfile.TemporaryDirectory() as folder:
        yield prepare("simulated", out=Path(folder) / "demo", stays=stays)


def _check_fit(space: SearchSpace, dataset: Dataset) -> None:
    extremes = [settings for _, settings in space.extremes()]
    for inputs in {settings.inputs for settings in extremes}:
        select_columns(dataset.manifest.columns, inputs)
    stay_index = StayIndex(read_index(dataset))
    least = min(settings.train.fraction for settings in extremes)
    for outer_fold in (None, *range(space.outer_folds or 0)):
        plan = FoldPlan(space.folds, space.seed, space.outer_folds, outer_fold)
        stay_index.thinned(plan, least, space.seed)
