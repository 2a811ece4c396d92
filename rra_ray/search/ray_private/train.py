"""Ray Train's trainer, and how its ranks meet."""

import tempfile
import uuid
from pathlib import Path
from typing import Any

import ray
from ray.train.torch import TorchConfig, TorchTrainer
from ray.train.torch.config import _setup_torch_process_group, _TorchBackend
from ray.train.v2._internal.callbacks.datasets import DatasetsCallback
from ray.train.v2._internal.callbacks.placement_group_callback import PlacementGroupCleanerCallback

from rra_ray.training.faults import WorkerFault
from rra_ray.training.gpu_check import gpu_fault


class Trainer(TorchTrainer):
    def _create_default_callbacks(self) -> list[Any]:
        # The cleaner is a detached actor that needs the dashboard, and without it never exits.
        # The other starts a process to hand out Ray Train's own shards, which are not used.
        unwanted = (PlacementGroupCleanerCallback, DatasetsCallback)
        callbacks = super()._create_default_callbacks()  # type: ignore[misc]
        return [own for own in callbacks if not isinstance(own, unwanted)]


class _CheckedBackend(_TorchBackend):
    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        # Under a driver that is too old, NCCL would say only that it found no GPU.
        if backend_config.backend == "nccl":
            for fault in filter(None, worker_group.execute(gpu_fault)):
                raise WorkerFault(str(fault))
        super().on_start(worker_group, backend_config)


class ClusterConfig(TorchConfig):
    @property
    def backend_cls(self) -> type[_TorchBackend]:
        return _CheckedBackend


class _FileBackend(_TorchBackend):
    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        meeting_place = (Path(tempfile.gettempdir()) / uuid.uuid4().hex).as_uri()
        size = len(worker_group)
        joined = [
            worker_group.execute_single_async(
                rank, _setup_torch_process_group, backend_config.backend, rank, size, meeting_place
            )
            for rank in range(size)
        ]
        ray.get(joined)


class OneMachineConfig(TorchConfig):
    """The ranks meet in a private file, since torch's TCP store listens on every interface."""

    @property
    def backend_cls(self) -> type[_TorchBackend]:
        return _FileBackend
