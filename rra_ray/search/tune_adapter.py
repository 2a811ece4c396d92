"""Ray Tune under a Schedule, which Tune asks what to start and whether a trial goes on."""

import tempfile
import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import ray
from ray import tune
from ray.tune.schedulers import FIFOScheduler

from rra_ray.search.messages import TrainToEpoch
from rra_ray.search.placement import Placement
from rra_ray.search.ray_private.core import NO_RESERVATION, trial_actor
from rra_ray.search.receipts import Receipts
from rra_ray.search.trial import TrialActor, TrialConfig
from rra_ray.search.worker_pool import WorkerGroupPool
from rra_ray.study.lanes import Lanes
from rra_ray.study.run import Run
from rra_ray.study.schedule import Schedule
from rra_ray.study.verdicts import is_rung


class _Unsaved:
    """Tune pickles its searcher and scheduler, for a restore that is never used here."""

    def __getstate__(self) -> dict[str, Any]:
        return {}


class TuneAdapter(_Unsaved, tune.search.Searcher):
    """One Tuner for one phase of the schedule, since it gives all its trials the same resources."""

    def __init__(
        self,
        schedule: Schedule,
        lanes: Lanes,
        pool: WorkerGroupPool,
        where: Placement,
        show: Callable[[], None],
    ) -> None:
        tune.search.Searcher.__init__(self)
        self.schedule, self._pool, self._where, self._show = schedule, pool, where, show
        self._lanes, self._receipts = lanes, Receipts()
        self.runs: dict[str, Run] = {}

    def fit(self) -> None:
        self._pool.make_room(self._where)
        # A trial that only passes commands on needs no CPU.
        bundle = self._where.resources if self._where.in_trial_actor else NO_RESERVATION
        scheduler = _Scheduler(self)
        tuner = tune.Tuner(
            tune.with_resources(TrialActor, tune.PlacementGroupFactory([bundle])),
            tune_config=tune.TuneConfig(
                search_alg=self,
                scheduler=scheduler,
                num_samples=-1,
                reuse_actors=True,
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                name=uuid.uuid4().hex,
                storage_path=tempfile.gettempdir(),
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                stop=_OutOfTime(self.schedule, scheduler.trials),
                verbose=0,
            ),
        )
        try:
            tuner.fit()
        except tune.TuneError as error:
            # Tune wraps whatever our scheduler raises.
            raise error.__context__ or error from None
        for trial_id in self.runs:
            self._pool.release(trial_id, keep=False)

    def suggest(self, trial_id: str) -> Any:
        self._lanes.check()
        self._show()
        schedule, pool = self.schedule, self._pool
        if pool.free_cores:
            pool.free_cores.divide(schedule.wanting_cores())
        if len(schedule.active) >= pool.slots(self._where) or not (run := schedule.start()):
            # A run that breaks off comes back to the queue.
            return None if schedule.active else self.FINISHED
        self.runs[trial_id] = run
        command = TrainToEpoch(schedule.study.path, schedule.job(run), len(run.epochs) + 1)
        asha, epochs = schedule.study.space.asha, range(1, command.job.settings.train.max_epochs)
        rungs = frozenset(epoch for epoch in epochs if run.prunable and is_rung(asha, epoch))
        trial = partial(TrialConfig, command, self._receipts, rungs)
        self.give_receipt(trial_id)
        if self._where.in_trial_actor:
            shard, stacked = pool.shards.split(1)[0], bool(self._where.stacked)
            config = trial(shard, free_cores=pool.free_cores, stacked=stacked)
        else:
            config = trial(channel=pool.channel(trial_id, self._where, command.job.folder))
        return {"trial": ray.put(config)}

    def give_receipt(self, trial_id: str) -> None:
        self._lanes.then(self.runs[trial_id].key, partial(self._receipts.give, trial_id))

    def on_trial_result(self, trial_id: str, result: dict[str, Any]) -> None:
        if self._pool.stacked:
            self._pool.stacked.progressed(trial_id)

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        keep = bool(self.schedule.waiting) or not self.schedule.active
        self._pool.release(trial_id, keep=keep, failed=error)


class _Scheduler(_Unsaved, FIFOScheduler):
    def __init__(self, adapter: TuneAdapter) -> None:
        FIFOScheduler.__init__(self)
        self._schedule, self._runs = adapter.schedule, adapter.runs
        self._give_receipt = adapter.give_receipt
        self.trials: list[Any] = []

    def on_trial_add(self, tune_controller: Any, trial: Any) -> None:
        self.trials.append(trial)

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        goes_on = self._schedule.record(self._runs[trial.trial_id], *result["report"])
        if goes_on:
            self._give_receipt(trial.trial_id)
        return self.CONTINUE if goes_on else self.STOP

    def on_trial_error(self, tune_controller: Any, trial: Any) -> None:
        details = Path(trial.error_file).read_text()
        self._schedule.broke_off(self._runs[trial.trial_id], details)


class _OutOfTime(_Unsaved, tune.Stopper):
    """Ends the phase when the time budget does."""

    def __init__(self, schedule: Schedule, trials: list[Any]) -> None:
        self._schedule, self._trials = schedule, trials

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return False

    def stop_all(self) -> bool:
        if self._schedule.out_of_time:
            # Tune would let each finish its step, which for a classical model is the whole trial.
            for actor in filter(None, map(trial_actor, self._trials)):
                ray.kill(actor)
            return True
        return False
