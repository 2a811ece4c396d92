"""The Tune trial. It trains in its own actor, or passes each epoch on to a crew."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import ray
from ray import tune

from rra_ray.search.environment import use_real_home
from rra_ray.search.mailbox import Outcome
from rra_ray.training.job import EpochResult, Job

if TYPE_CHECKING:
    from rra_ray.search.shards import ShardRefs
    from rra_ray.training.worker import Worker


@dataclass(frozen=True)
class Assignment:
    job: Job
    recorded_epochs: int
    shard: "ShardRefs | None" = None
    mailbox: Any = None


@dataclass(frozen=True)
class Report:
    outcome: Outcome
    seconds: float


class TrialActor(tune.Trainable):
    def setup(self, config: dict[str, Any]) -> None:
        use_real_home()
        self._worker: Worker | None = None
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._assignment: Assignment = ray.get(new_config["assignment"])
        self._epoch = self._assignment.recorded_epochs
        return True

    def step(self) -> dict[str, Any]:
        started = time.perf_counter()
        outcome = self._reach(self._assignment.job, self._epoch + 1)
        if isinstance(outcome, EpochResult):
            self._epoch = outcome.epoch
        return {"report": Report(outcome, time.perf_counter() - started)}

    def _reach(self, job: Job, epoch: int) -> Outcome:
        if self._assignment.shard is None:
            outcome: Outcome = ray.get(self._assignment.mailbox.reach.remote(job, epoch))
            return outcome
        if self._worker is None:
            # Imported here because an actor that only passes orders on needs no torch.
            from rra_ray.training.worker import lone_worker

            self._worker = lone_worker(*self._assignment.shard.fetch(), gpu=bool(ray.get_gpu_ids()))
        return self._worker.reach(job, epoch)
