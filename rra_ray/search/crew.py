"""A Ray Train worker group that stays alive and serves one trial after another.

The driver owns it, not a trial. When ASHA stops a trial, the crew is merely idle, so there is
nothing to leak, and the next trial does not wait for new processes.
"""

import tempfile
import threading
import traceback
import uuid
from typing import Any

import ray
import ray.train
import ray.train.torch
from ray.train.v2._internal.callbacks.placement_group_callback import PlacementGroupCleanerCallback

from rra_ray.errors import UserError
from rra_ray.search.environment import use_real_home
from rra_ray.search.mailbox import open_mailbox
from rra_ray.search.orders import ShardRefs
from rra_ray.search.placement import Placement
from rra_ray.search.rendezvous import OneMachineConfig
from rra_ray.training.team import Team
from rra_ray.training.worker import Worker


class _Trainer(ray.train.torch.TorchTrainer):
    def _create_default_callbacks(self) -> list[Any]:
        # The cleaner is a detached actor that needs the dashboard, and without it never exits.
        callbacks = super()._create_default_callbacks()  # type: ignore[misc]
        return [own for own in callbacks if not isinstance(own, PlacementGroupCleanerCallback)]


def _serve(config: dict[str, Any]) -> None:
    use_real_home()
    context, mailbox = ray.train.get_context(), config["mailbox"]
    team = Team(ray.train.torch.get_device(), context.get_world_rank(), context.get_world_size())
    stays, roster = config["shards"][team.rank].fetch()
    worker = Worker(stays, roster, team)
    number = 0
    while numbered := ray.get(mailbox.next_order.remote(number)):
        number, order = numbered
        outcome = order.carry_out(worker)
        if team.rank == 0 or isinstance(outcome, UserError):
            ray.get(mailbox.reply.remote(outcome))


class Crew:
    def __init__(self, placement: Placement, shards: list[ShardRefs], *, embedded: bool) -> None:
        self.placement = placement
        self.mailbox = open_mailbox()
        self._shards, self._embedded = shards, embedded
        self._closing = False
        self._thread = threading.Thread(target=self._keep_serving, daemon=True)
        self._thread.start()

    def dismiss(self) -> None:
        """The workers leave and free their resources, without holding up the caller."""
        self._closing = True
        self.mailbox.close.remote()

    def _keep_serving(self) -> None:
        try:
            while not self._closing:
                try:
                    self._trainer().fit()
                except ray.train.TrainingFailedError as error:
                    # The order fails; when it is repeated, new workers resume from the checkpoint.
                    traceback.print_exc()
                    self.mailbox.reply.remote(RuntimeError(str(error)))
        finally:
            self.dismiss()

    def _trainer(self) -> _Trainer:
        on_gpus = self.placement.gpu_share > 0
        rendezvous = OneMachineConfig if self._embedded else ray.train.torch.TorchConfig
        return _Trainer(
            _serve,
            train_loop_config={"mailbox": self.mailbox, "shards": self._shards},
            torch_config=rendezvous(backend="nccl" if on_gpus else "gloo"),
            scaling_config=ray.train.ScalingConfig(
                num_workers=self.placement.workers,
                use_gpu=on_gpus,
                resources_per_worker=self.placement.resources,
            ),
            run_config=ray.train.RunConfig(
                name=uuid.uuid4().hex, storage_path=tempfile.gettempdir()
            ),
        )
