"""Ray Train worker groups that stay alive and serve one trial after another, and their pool.

The driver owns them, not a trial. When ASHA stops a trial, its group is merely idle, so there is
nothing to leak, and the next trial does not wait for new processes.
"""

import tempfile
import threading
import time
import traceback
import uuid
from typing import Any

import ray
import ray.train.torch

from rra_ray.errors import UserError
from rra_ray.search import cluster
from rra_ray.search.environment import use_real_home
from rra_ray.search.messages import CommandChannel, ShardRefs, this_node
from rra_ray.search.placement import Placement
from rra_ray.search.ray_private import OneMachineConfig, Trainer
from rra_ray.search.shards import Shards
from rra_ray.training.distributed import DistContext
from rra_ray.training.worker import Worker

_RECOUNT_SECONDS = 2
_ROOMLESS_MINUTES = 1
_AUTOSCALER_MINUTES = 45


class WorkerGroup:
    def __init__(self, placement: Placement, shards: list[ShardRefs], *, embedded: bool) -> None:
        self.placement = placement
        actor = ray.remote(num_cpus=0, label_selector=this_node())(CommandChannel)
        self.channel: Any = actor.remote()
        self._closing = False
        threading.Thread(target=self._keep_serving, args=(shards, embedded), daemon=True).start()

    def dismiss(self) -> None:
        """The workers leave and free their resources, without holding up the caller."""
        self._closing = True
        self.channel.close.remote()

    def _keep_serving(self, shards: list[ShardRefs], embedded: bool) -> None:
        resources, on_gpus = self.placement.resources, bool(self.placement.gpu_share)
        rendezvous = OneMachineConfig if embedded else ray.train.torch.TorchConfig
        try:
            while not self._closing:
                trainer = Trainer(
                    _serve,
                    train_loop_config={"channel": self.channel, "shards": shards},
                    torch_config=rendezvous(backend="nccl" if on_gpus else "gloo"),
                    scaling_config=ray.train.ScalingConfig(
                        num_workers=len(shards), use_gpu=on_gpus, resources_per_worker=resources
                    ),
                    run_config=ray.train.RunConfig(
                        name=uuid.uuid4().hex, storage_path=tempfile.gettempdir()
                    ),
                )
                try:
                    trainer.fit()
                except ray.train.TrainingFailedError as error:
                    # The command fails; on its repeat, new workers resume from the checkpoint.
                    traceback.print_exc()
                    self.channel.reply.remote(RuntimeError(str(error)))
        finally:
            self.dismiss()


def _serve(config: dict[str, Any]) -> None:
    use_real_home()
    context, channel = ray.train.get_context(), config["channel"]
    dist = DistContext(
        ray.train.torch.get_device(), context.get_world_rank(), context.get_world_size()
    )
    stays, stay_index = config["shards"][dist.rank].fetch()
    worker, number = Worker(stays, stay_index, dist), 0
    while numbered := ray.get(channel.next_command.remote(number)):
        number, command = numbered
        outcome = command.run_on(worker)
        if dist.rank == 0 or isinstance(outcome, UserError):
            ray.get(channel.reply.remote(outcome))


class WorkerGroupPool:
    def __init__(self, shards: Shards, *, embedded: bool) -> None:
        self.shards, self._embedded = shards, embedded
        self._count_nodes()
        self._had_room_at = time.monotonic()
        self._idle: list[WorkerGroup] = []
        self._busy: dict[str, WorkerGroup] = {}

    def slots(self, placement: Placement) -> int:
        """Nodes come and go. Trials may wait for them, but not for ever."""
        if time.monotonic() - self._counted_at > _RECOUNT_SECONDS:
            self._count_nodes()
        slots = placement.slots(self._nodes)
        minutes = _AUTOSCALER_MINUTES if slots else _ROOMLESS_MINUTES
        if placement.slots(self._live):
            self._had_room_at = time.monotonic()
        elif time.monotonic() - self._had_room_at > 60 * minutes:
            raise UserError(
                f"The cluster has had no room for a trial for {minutes} min; `ray status` may say "
                "why. Once it has workers, the same command continues the study."
            )
        return max(1, slots)

    def describe(self, placement: Placement) -> str:
        if not placement.slots(self._live):
            return "Waiting for workers"
        return f"Searching, {placement.describe(self._live)}"

    def _count_nodes(self) -> None:
        self._live = cluster.live_nodes()
        self._nodes = cluster.possible_nodes(self._live)
        self._counted_at = time.monotonic()

    def lease(self, user: str, placement: Placement) -> WorkerGroup:
        self.make_room(placement)
        if not self._idle:
            shards = self.shards.split(placement.workers)
            self._idle.append(WorkerGroup(placement, shards, embedded=self._embedded))
        self._busy[user] = self._idle.pop()
        return self._busy[user]

    def release(self, user: str, *, keep: bool) -> None:
        """A group that no run needs leaves, since a busy one may be waiting for its machines."""
        if group := self._busy.pop(user, None):
            self._idle.append(group)
            if not keep or len(self._busy) >= self.slots(group.placement):
                self.make_room(None)

    def make_room(self, placement: Placement | None) -> None:
        """Dismiss the idle worker groups that cannot serve `placement`."""
        for group in self._idle:
            if group.placement != placement:
                group.dismiss()
        self._idle = [group for group in self._idle if group.placement == placement]
