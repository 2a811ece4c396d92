"""A search from start to end: check, connect, shard, run the rounds, retrain the winner."""

import os
import time
from collections.abc import Callable
from functools import cache, partial

import ray

from rra_ray.data.dataset import Dataset
from rra_ray.data.folds import INDEX_COLUMNS, StayIndex
from rra_ray.errors import UserError
from rra_ray.search import cluster
from rra_ray.search.environment import use_real_home
from rra_ray.search.estimate import preview
from rra_ray.search.messages import TrainToEpoch
from rra_ray.search.placement import CLASSICAL, Placement, place_retraining, place_trials
from rra_ray.search.preflight import check_models
from rra_ray.search.preview import Preview
from rra_ray.search.request import Request
from rra_ray.search.shards import Shards
from rra_ray.search.tune_adapter import RETRIES, Round, last_line
from rra_ray.search.worker_pool import WorkerGroupPool
from rra_ray.study import final_model
from rra_ray.study.plan import next_runs
from rra_ray.study.progress import Status, search_status
from rra_ray.study.run import Run
from rra_ray.study.run_store import RunStore
from rra_ray.study.study import Study
from rra_ray.training.job import Job, TrialFailed

Show = Callable[[Status], None]
_SHOW_SECONDS = 0.25


def conduct(request: Request, show: Show) -> Preview | None:
    stand_in_home = os.environ.get("HOME", "")
    use_real_home()
    dataset = Dataset(request.dataset)
    modules = check_models(request.space, dataset)
    if request.address:
        show(Status(f"Joining {request.address}"))
        cluster.connect(request.address, modules)
    nodes = cluster.nodes() if request.address else [cluster.this_machine()]
    placement = place_trials(nodes, request.workers_per_trial, request.trials_per_gpu)
    if request.dry_run:
        show(Status("Timing a few steps"))
        return preview(request, dataset, placement, nodes)
    if not request.address:
        show(Status("Starting Ray"))
        os.environ["HOME"] = stand_in_home
        cluster.connect(None, modules)
        use_real_home()
    show(Status("Reading stays"))
    shards = Shards(dataset, StayIndex(dataset.read("development", INDEX_COLUMNS)))
    pool = WorkerGroupPool(shards, embedded=request.address is None)
    study = Study(request.study, trust_code=True)
    _search(study, pool, placement, show)
    if study.winner and not final_model.is_current(study):
        final_model.build_model(study, partial(_retrain, study, pool, placement, show))
    pool.make_room(None)
    return None


def _search(study: Study, pool: WorkerGroupPool, placement: Placement, show: Show) -> None:
    store, space = RunStore(study), study.space
    store.reopen_retries()

    def is_classical(run: Run) -> bool:
        searched = run.searched or space.sample(run.variant, run.index)
        return space.settings(run.variant, searched).model.classical

    shown_at = 0.0

    def report(where: Placement, later: int, waiting: int) -> None:
        nonlocal shown_at
        if time.monotonic() - shown_at > _SHOW_SECONDS:
            show(
                search_status(
                    pool.describe(where), space, list(store.runs.values()), later + waiting
                )
            )
            shown_at = time.monotonic()

    @cache  # Tune reports a spare slot over and over.
    def prepare_retraining() -> None:
        # The worker groups of DDP trials stay on for it.
        if placement.workers == 1:
            classical = all(map(is_classical, store.runs.values()))
            pool.start_early(_retraining_place(placement, classical=classical))

    while runs := next_runs(space, store.runs):
        # A Tuner gives all its trials the same resources, and classical models need just a CPU.
        # They go last, so that they cannot hurry through the turns that a time budget allows.
        networks = [run for run in runs if not is_classical(run)] if placement != CLASSICAL else []
        now, where = (networks, placement) if networks else (runs, CLASSICAL)
        pool.make_room(where)
        on_change = partial(report, where, len(runs) - len(now))
        Round(store, now, pool, where, on_change, prepare_retraining).run()


def _retraining_place(trials: Placement, *, classical: bool) -> Placement:
    return CLASSICAL if classical else place_retraining(cluster.nodes(), trials)


def _retrain(
    study: Study, pool: WorkerGroupPool, trials: Placement, show: Show, name: str, job: Job
) -> int:
    placement = _retraining_place(trials, classical=job.settings.model.classical)
    group = pool.lease("retraining", placement)
    stage = f"Retraining {name} on all development stays"
    epoch = failures = 0
    finished = False
    while not finished:
        show(Status(stage, epochs=epoch, expected_epochs=job.settings.train.max_epochs))
        reply = group.channel.send.remote(TrainToEpoch(study.path, job, epoch + 1))
        while not ray.wait([reply], timeout=1)[0]:
            pool.slots(placement)
        try:
            outcome = ray.get(reply)
        except RuntimeError as error:
            if (failures := failures + 1) > RETRIES:
                raise UserError(f"{stage} failed: {last_line(error)}") from None
            continue
        if isinstance(outcome, UserError):
            raise outcome
        if isinstance(outcome, TrialFailed):
            raise UserError(f"{stage} failed. {outcome}")
        epoch, finished, failures = outcome.epoch, outcome.finished, 0
    pool.release("retraining", keep=True)
    return placement.workers
