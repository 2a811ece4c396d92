"""The Tune trial. It trains in its own actor, or passes each epoch on to workers."""

import time
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import ray
from ray import tune

from rra_ray.imports import importing
from rra_ray.search.environment import use_real_home
from rra_ray.search.free_cores import FreeCores
from rra_ray.search.messages import ShardRefs, TrainToEpoch
from rra_ray.search.receipts import Receipts, wait_for

if TYPE_CHECKING:
    from rra_ray.training.overlap import OverlappingWorker
    from rra_ray.training.worker import Worker


@dataclass(frozen=True)
class TrialConfig:
    first_command: TrainToEpoch
    receipts: Receipts
    rungs: frozenset[int]
    """The epochs at which it may be pruned."""
    shard: ShardRefs | None = None
    channel: Any = None
    free_cores: FreeCores | None = None
    stacked: bool = False


class TrialActor(tune.Trainable):
    def setup(self, config: dict[str, Any]) -> None:
        use_real_home()
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._trial = ray.get(new_config["trial"])
        self._command: TrainToEpoch = self._trial.first_command
        self._overlapping: OverlappingWorker | None = None
        return True

    def step(self) -> dict[str, Any]:
        started, command, channel = time.perf_counter(), self._command, self._trial.channel
        if free_cores := self._trial.free_cores:
            command = replace(command, cores=free_cores.share())
        self._receipt = self._trial.receipts.ask(self.trial_id)
        if channel:
            wait_for(self._receipt)
            outcome = ray.get(channel.send.remote(command))
        else:
            outcome = command.run_on(self._own_worker())
        self._command = replace(command, epoch=command.epoch + 1)
        return {"report": (outcome, time.perf_counter() - started)}

    def _own_worker(self) -> "OverlappingWorker":
        if self._overlapping is None:
            worker, rungs = self._worker, self._trial.rungs
            from rra_ray.training.overlap import OverlappingWorker

            self._overlapping = OverlappingWorker(worker, lambda: wait_for(self._receipt), rungs)
        return self._overlapping

    @cached_property
    def _worker(self) -> "Worker":
        # Imported here because an actor that only passes commands on needs no torch.
        with importing():
            from rra_ray.training.worker import lone_worker

        return lone_worker(
            *self._trial.shard.fetch(), gpu=bool(ray.get_gpu_ids()), stacked=self._trial.stacked
        )
