"""A Ray Train worker group that stays alive and serves one trial after another.

The driver owns it, not a trial. When ASHA stops a trial, the group is merely idle, so there is
nothing to leak, and the next trial does not wait for new processes.
"""

import tempfile
import threading
import traceback
import uuid
from typing import Any

import ray
import ray.train.torch

from rra_ray.errors import UserError
from rra_ray.search.environment import use_real_home
from rra_ray.search.messages import CommandChannel, ShardRefs, this_node
from rra_ray.search.placement import Placement
from rra_ray.search.ray_private.train import ClusterConfig, OneMachineConfig, Trainer
from rra_ray.training.distributed import DistContext
from rra_ray.training.worker import Worker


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
        rendezvous = OneMachineConfig if embedded else ClusterConfig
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
