"""One Tuner over the runs that are left: Tune asks what to start and whether to go on."""

import tempfile
import time
import uuid
from collections import Counter, deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ray
from ray import tune
from ray.tune.schedulers import FIFOScheduler

from rra_ray.data.folds import FoldPlan
from rra_ray.errors import UserError
from rra_ray.search.ladders import Ladders
from rra_ray.search.messages import TrainToEpoch
from rra_ray.search.placement import NO_RESERVATION, Placement
from rra_ray.search.trial import Report, TrialActor, TrialConfig
from rra_ray.search.worker_pool import WorkerGroupPool
from rra_ray.study.plan import TPE_BLIND_TRIALS, index_limit
from rra_ray.study.run import Epoch, Run
from rra_ray.study.run_store import RunStore
from rra_ray.training.job import Job, TrialFailed

RETRIES = 2


class Round:
    def __init__(
        self,
        store: RunStore,
        runs: list[Run],
        pool: WorkerGroupPool,
        placement: Placement,
        on_change: Callable[[int], None],
        on_spare_slot: Callable[[], None],
    ) -> None:
        self._store, self._pool, self._placement = store, pool, placement
        self._space = store.study.space
        self._ladders = Ladders(self._space, store.runs.values())
        self._waiting = deque(runs)
        self._active: dict[str, Run] = {}
        self._failures = Counter[str]()
        self._on_change, self._on_spare_slot = on_change, on_spare_slot

    def run(self) -> None:
        # A trial that only passes orders to a worker group needs no CPU.
        bundle = self._placement.resources if self._placement.workers == 1 else NO_RESERVATION
        tuner = tune.Tuner(
            tune.with_resources(TrialActor, tune.PlacementGroupFactory([bundle])),
            tune_config=tune.TuneConfig(
                search_alg=_Searcher(self),
                scheduler=_Scheduler(self),
                num_samples=-1,
                reuse_actors=True,
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                name=uuid.uuid4().hex,
                storage_path=tempfile.gettempdir(),
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                verbose=0,
            ),
        )
        try:
            tuner.fit()
        except tune.TuneError as error:
            # Tune wraps whatever our scheduler raises.
            raise error.__context__ or error from None

    def start_next(self, tune_id: str) -> Any:
        self._on_change(len(self._waiting))
        if len(self._active) >= self._pool.slots(self._placement):
            return None
        while self._waiting and not self._is_in_budget(self._waiting[0]):
            self._waiting.popleft()
        if not self._waiting:
            self._on_spare_slot()
            # A run that breaks off comes back to the queue.
            return None if self._active else tune.search.Searcher.FINISHED
        rivals = sum(own.ladder == self._waiting[0].ladder for own in self._active.values())
        if self._space.method == "tpe" and rivals >= TPE_BLIND_TRIALS:
            return None
        run = self._active[tune_id] = self._waiting.popleft()
        if run.key not in self._store.runs and run.seed == self._space.seed:
            run.searched = self._draw(run)
        self._store.begin(run)
        return {"assignment": ray.put(self._assign(run))}

    def record(self, tune_id: str, report: Report) -> bool:
        """Returns whether the run goes on."""
        run, outcome = self._active[tune_id], report.outcome
        if isinstance(outcome, UserError):
            raise outcome
        del self._failures[run.key]
        if isinstance(outcome, TrialFailed):
            run.status, run.error = "failed", str(outcome)
        else:
            run.epochs.append(Epoch(**dict(outcome), seconds=report.seconds, ended_at=time.time()))
            if not self._ladders.keeps(
                run, outcome.epoch, outcome.score, finished=outcome.finished
            ):
                run.status = "pruned"
            elif outcome.finished:
                run.status = "finished"
        self._store.save(run)
        if run.status != "running":
            self._release(tune_id)
        return run.status == "running"

    def broke_off(self, tune_id: str, error: str) -> None:
        """A run is given up only if it keeps failing without completing an epoch."""
        run = self._active[tune_id]
        self._failures[run.key] += 1
        if self._failures[run.key] <= RETRIES:
            self._waiting.appendleft(run)
        else:
            run.status, run.error, run.retry = "failed", error, True
            self._store.save(run)
        self._release(tune_id)

    def _release(self, tune_id: str) -> None:
        run = self._active.pop(tune_id)
        self._pool.release(run.key, keep=bool(self._waiting) or not self._active)

    def _is_in_budget(self, run: Run) -> bool:
        return run.index < index_limit(self._space, self._store.runs.values())

    def _draw(self, run: Run) -> dict[str, Any]:
        if self._space.method != "tpe":
            return self._space.sample(run.variant, run.index)
        from rra_ray.search.tpe import suggest

        return suggest(self._space, run, self._store.runs.values())

    def _assign(self, run: Run) -> TrialConfig:
        study, space = self._store.study, self._space
        folds = FoldPlan(space.folds, space.seed, space.outer_folds, run.outer_fold)
        job = Job(study.settings(run), study.manifest.columns, run.seed, folds, study.folder(run))
        order = TrainToEpoch(study.path, job, len(run.epochs) + 1)
        if self._placement.workers == 1:
            return TrialConfig(order, shard=self._pool.shards.split(1)[0])
        group = self._pool.lease(run.key, self._placement)
        return TrialConfig(order, channel=group.channel)


def last_line(error: object) -> str:
    return str(error).strip().splitlines()[-1]


class _Unsaved:
    """Tune pickles its searcher and scheduler, for a restore that is never used here."""

    def __getstate__(self) -> dict[str, Any]:
        return {}


class _Searcher(_Unsaved, tune.search.Searcher):
    def __init__(self, owner: Round) -> None:
        tune.search.Searcher.__init__(self)
        self._round = owner

    def suggest(self, trial_id: str) -> Any:
        return self._round.start_next(trial_id)

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        pass


class _Scheduler(_Unsaved, FIFOScheduler):
    def __init__(self, owner: Round) -> None:
        FIFOScheduler.__init__(self)
        self._round = owner

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        return self.CONTINUE if self._round.record(trial.trial_id, result["report"]) else self.STOP

    def on_trial_error(self, tune_controller: Any, trial: Any) -> None:
        details = Path(trial.error_file).read_text()
        self._round.broke_off(trial.trial_id, last_line(details))
