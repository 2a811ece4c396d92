"""A process group that meets in a private file. Torch's TCP store listens on every interface."""

import tempfile
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
from ray.train.torch.config import TorchConfig, _setup_torch_process_group, _TorchBackend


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


@dataclass
class OneMachineConfig(TorchConfig):
    @property
    def backend_cls(self) -> type[_TorchBackend]:
        return _FileBackend
