"""A search from start to end: check, connect, shard, run the trials, retrain the winner."""

import os
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import ray
import torch

from rra_ray.cores import allowed_cores, allowed_threads
from rra_ray.errors import UserError
from rra_ray.experimental import experiments
from rra_ray.models.build import is_classical
from rra_ray.search import cluster
from rra_ray.search.environment import use_real_home
from rra_ray.search.estimate import preview
from rra_ray.search.ladders import Ladders
from rra_ray.search.messages import TrainToEpoch
from rra_ray.search.placement import CLASSICAL, Placement, place_retraining, place_trials, spread
from rra_ray.search.preflight import check_gpus, check_models
from rra_ray.search.request import Preview, Request
from rra_ray.search.shards import Shards
from rra_ray.search.tune_adapter import TuneAdapter
from rra_ray.search.worker_pool import WorkerGroupPool
from rra_ray.study import final_fit, final_model
from rra_ray.study.lanes import Lanes
from rra_ray.study.progress import Status, search_status
from rra_ray.study.run import Run
from rra_ray.study.run_store import RunStore
from rra_ray.study.schedule import RetryQueue, Schedule
from rra_ray.study.study import Study
from rra_ray.training.job import Job
from rra_ray.training.stacking.shapes import is_stackable

_SHOW_SECONDS = 0.25
_CALIBRATING = Status("Calibrating the final model")


class Driver:
    def __init__(self, request: Request, show: Callable[[Status], None]) -> None:
        self._request, self._show, self._shown_at = request, show, 0.0
        self._stand_in_home = os.environ.get("HOME", "")
        use_real_home()
        experiments()  # A mistyped name is refused here, and not by every trial.
        self._modules = check_models(request.space, request.dataset)
        if request.address:
            show(Status(f"Joining {request.address}"))
            cluster.connect(request.address, self._modules)
        else:
            check_gpus(request.space)
        self._nodes = cluster.nodes() if request.address else [cluster.this_machine()]
        self._trials = place_trials(
            self._nodes, request.workers_per_trial, request.trials_per_gpu, _stacked(request)
        )

    def run(self) -> Preview | None:
        if self._request.dry_run:
            self._show(Status("Timing a few steps"))
            return preview(self._request, self._trials, self._nodes)
        study = Study(self._request.study, trust_code=True)
        ladders = Ladders(study.space.asha)
        store = RunStore(study, lanes := Lanes())
        draw, started_at = partial(_draw, study), self._request.started_at
        schedule = Schedule(store, ladders.keeps, draw, is_classical, started_at)
        for classical in schedule.phases(classical_apart=self._trials != CLASSICAL):
            where = CLASSICAL if classical else self._trials
            if where.gpu_share:
                where = spread(where, self._nodes, schedule.most_at_once())
            report = partial(self._report, schedule, where)
            TuneAdapter(schedule, lanes, self._pool, where, report).fit()
        store.flush()
        if study.winner and not final_model.is_current(study):
            self._show(_CALIBRATING)
            torch.set_num_threads(allowed_threads())
            final_fit.build_model(study, self._retrain)
        return None

    @cached_property
    def _pool(self) -> WorkerGroupPool:
        """Ray starts only once there is something to train."""
        if not self._request.address:
            self._show(Status("Starting Ray"))
            os.environ["HOME"] = self._stand_in_home
            cluster.connect(None, self._modules)
            use_real_home()
        self._show(Status("Reading stays"))
        return WorkerGroupPool(Shards(self._request.dataset), embedded=not self._request.address)

    def _report(self, schedule: Schedule, where: Placement) -> None:
        if time.monotonic() - self._shown_at > _SHOW_SECONDS:
            study, waiting = schedule.study, len(schedule.waiting) + len(schedule.set_aside)
            runs = list(study.runs.values())
            status = search_status(self._pool.describe(where), study.space, runs, waiting)
            self._show(
                replace(status, stalled=schedule.stalled(), budget_seconds=schedule.seconds_left)
            )
            self._shown_at = time.monotonic()

    def _retrain(self, name: str, job: Job) -> int:
        pool, stage = self._pool, f"Retraining {name}"
        stage += " on all development stays" * (job.settings.train.fraction == 1)
        classical = is_classical(job.settings.model)

        def place() -> Placement:
            return CLASSICAL if classical else place_retraining(cluster.live_nodes(), self._trials)

        where, cores = place(), 1 if self._request.address else allowed_cores()
        channel = pool.lease(name, where).channel
        queue = RetryQueue([run := Run(variant=name, index=0, seed=job.seed)])
        while queue.active or queue.start():
            done = run.epochs[-1].epoch if run.epochs else 0
            self._show(
                status := Status(stage, epochs=done, expected_epochs=job.settings.train.max_epochs)
            )
            command = TrainToEpoch(self._request.study, job, done + 1, cores)
            reply = channel.send.remote(command)
            while not ray.wait([reply], timeout=1)[0]:
                if (fewer := place()).workers < where.workers:
                    # A node was lost, and those that remain go on from the checkpoint.
                    pool.release(name, keep=False)
                    where, channel = fewer, pool.lease(name, fewer).channel
                    reply = channel.send.remote(command)
                pool.slots(where)
                self._show(replace(status, stalled=queue.stalled()))
            try:
                queue.record(run, ray.get(reply), queue.silent_seconds(run))
            except RuntimeError as error:
                queue.broke_off(run, str(error))
        pool.release(name, keep=True)
        if run.error:
            raise UserError(f"{stage} failed. {run.error}")
        self._show(_CALIBRATING)
        return where.workers


def _stacked(request: Request) -> int:
    """One network that cannot be stacked leaves every trial a process of its own."""
    models = (settings.model for _, settings in request.space.extremes())
    if request.stacked_trials > 1 and all(is_classical(m) or is_stackable(m) for m in models):
        return request.stacked_trials
    return min(1, request.stacked_trials)


def _draw(study: Study, run: Run) -> dict[str, Any]:
    if study.space.method != "tpe":
        return study.space.sample(run.variant, run.index)
    from rra_ray.search.tpe import suggest

    return suggest(study.space, run, study.runs.values())
