"""The Ray Train job behind a worker group, whose workers follow a command channel."""

import tempfile
import uuid
from typing import Any

import ray
import ray.train
import ray.train.torch
from ray.train.v2._internal.callbacks.placement_group_callback import PlacementGroupCleanerCallback

from rra_ray.errors import UserError
from rra_ray.search.environment import use_real_home
from rra_ray.search.messages import ShardRefs
from rra_ray.search.rendezvous import OneMachineConfig
from rra_ray.training.distributed import DistContext
from rra_ray.training.worker import Worker


class Trainer(ray.train.torch.TorchTrainer):
    def __init__(
        self, channel: Any, shards: list[ShardRefs], resources: dict[str, float], *, embedded: bool
    ) -> None:
        on_gpus = "GPU" in resources
        rendezvous = OneMachineConfig if embedded else ray.train.torch.TorchConfig
        super().__init__(
            _serve,
            train_loop_config={"channel": channel, "shards": shards},
            torch_config=rendezvous(backend="nccl" if on_gpus else "gloo"),
            scaling_config=ray.train.ScalingConfig(
                num_workers=len(shards), use_gpu=on_gpus, resources_per_worker=resources
            ),
            run_config=ray.train.RunConfig(
                name=uuid.uuid4().hex, storage_path=tempfile.gettempdir()
            ),
        )

    def _create_default_callbacks(self) -> list[Any]:
        # The cleaner is a detached actor that needs the dashboard, and without it never exits.
        callbacks = super()._create_default_callbacks()  # type: ignore[misc]
        return [own for own in callbacks if not isinstance(own, PlacementGroupCleanerCallback)]


def _serve(config: dict[str, Any]) -> None:
    use_real_home()
    context, channel = ray.train.get_context(), config["channel"]
    dist = DistContext(
        ray.train.torch.get_device(), context.get_world_rank(), context.get_world_size()
    )
    stays, stay_index = config["shards"][dist.rank].fetch()
    worker = Worker(stays, stay_index, dist)
    number = 0
    while numbered := ray.get(channel.next_order.remote(number)):
        number, order = numbered
        outcome = order.carry_out(worker)
        if dist.rank == 0 or isinstance(outcome, UserError):
            ray.get(channel.reply.remote(outcome))
