"""The Tune trial. It trains in its own actor, or passes each epoch on to a worker group."""

import time
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import ray
from ray import tune

from rra_ray.search.environment import use_real_home
from rra_ray.search.messages import Outcome, ShardRefs, TrainToEpoch

if TYPE_CHECKING:
    from rra_ray.training.worker import Worker


@dataclass(frozen=True)
class TrialConfig:
    first_order: TrainToEpoch
    shard: ShardRefs | None = None
    channel: Any = None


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
        self._assignment: TrialConfig = ray.get(new_config["assignment"])
        self._order = self._assignment.first_order
        return True

    def step(self) -> dict[str, Any]:
        started = time.perf_counter()
        outcome = self._carry_out(self._order)
        self._order = replace(self._order, epoch=self._order.epoch + 1)
        return {"report": Report(outcome, time.perf_counter() - started)}

    def _carry_out(self, order: TrainToEpoch) -> Outcome:
        if self._assignment.shard is None:
            outcome: Outcome = ray.get(self._assignment.channel.send.remote(order))
            return outcome
        if self._worker is None:
            # Imported here because an actor that only passes orders on needs no torch.
            from rra_ray.training.worker import lone_worker

            self._worker = lone_worker(*self._assignment.shard.fetch(), gpu=bool(ray.get_gpu_ids()))
        return order.carry_out(self._worker)
