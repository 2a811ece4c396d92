"""Workers that each serve several trials at once, and train them with stacked weights."""

from dataclasses import dataclass, field
from typing import Any

import ray

from rra_ray.imports import importing
from rra_ray.search.environment import use_real_home
from rra_ray.search.messages import ShardRefs, TrainToEpoch
from rra_ray.search.placement import Placement
from rra_ray.training.job import Outcome, RunFolder


class StackedWorker:
    def __init__(self, shard: ShardRefs) -> None:
        use_real_home()
        with importing():
            from rra_ray.training.shared_worker import SharedWorker
            from rra_ray.training.worker import lone_worker

        gpu = bool(ray.get_gpu_ids())
        self._worker = SharedWorker(lone_worker(*shard.fetch(), gpu=gpu, stacked=True))

    def send(self, command: TrainToEpoch) -> Outcome:
        return command.run_on(self._worker)

    def release(self, folder: RunFolder) -> None:
        self._worker.release(folder)


@dataclass(eq=False)
class _Process:
    actor: Any
    room: int
    trials: dict[str, RunFolder] = field(default_factory=dict)


class StackedWorkers:
    """A fault ends a worker for all its trials. Its successors start with one trial, and take on
    another with each epoch, so that a trial that keeps failing uses up only its own retries.
    """

    def __init__(self, placement: Placement, shard: ShardRefs) -> None:
        self.placement, self._shard = placement, shard
        self._processes: list[_Process] = []
        self._first_room = placement.stacked

    def slots(self, workers: int) -> int:
        unstarted = max(0, workers - len(self._processes))
        return sum(own.room for own in self._processes) + unstarted * self._first_room

    def lease(self, trial: str, folder: RunFolder, workers: int) -> Any:
        """The actor that the trial sends its commands to."""
        if len(self._processes) < workers and all(own.trials for own in self._processes):
            self._processes.append(_Process(self._start(), self._first_room))
        process = min(self._processes, key=lambda own: len(own.trials) / own.room)
        process.trials[trial] = folder
        return process.actor

    def progressed(self, trial: str) -> None:
        if process := self._serving(trial):
            process.room = min(process.room + 1, self.placement.stacked)

    def release(self, trial: str, *, failed: bool, keep: int) -> None:
        """An idle worker beyond the number to `keep` leaves: another may await its machine."""
        if process := self._serving(trial):
            process.actor.release.remote(process.trials.pop(trial))
            if failed:
                self._first_room = 1
            if failed or (not process.trials and len(self._processes) > keep):
                self._end(process)

    def dismiss(self) -> None:
        while self._processes:
            self._end(self._processes[0])

    def _serving(self, trial: str) -> _Process | None:
        return next((own for own in self._processes if trial in own.trials), None)

    def _start(self) -> Any:
        where = self.placement
        # A trial's successor may ask before the trial's release is over.
        options = {"num_cpus": 1, "num_gpus": where.gpu_share, "max_concurrency": 2 * where.stacked}
        remote: Any = ray.remote
        return remote(**options)(StackedWorker).remote(self._shard)

    def _end(self, process: _Process) -> None:
        self._processes.remove(process)
        ray.kill(process.actor)
