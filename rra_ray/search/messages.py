"""What passes between the driver and a worker, whichever way the worker is placed."""

import socket
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import ray

from rra_ray.data.folds import StayIndex
from rra_ray.errors import UserError
from rra_ray.storage import Location
from rra_ray.study.layout import Layout
from rra_ray.training.job import EpochResult, Job, TrialFailed

if TYPE_CHECKING:
    from rra_ray.training.worker import Worker

Outcome = EpochResult | TrialFailed | UserError
"""A UserError would meet every trial alike, so it ends the search."""


@dataclass(frozen=True)
class ShardRefs:
    blocks: list[Any]
    stay_index: Any

    def fetch(self) -> tuple[pa.Table, StayIndex]:
        return pa.concat_tables(ray.get(self.blocks)), StayIndex(ray.get(self.stay_index))


@dataclass(frozen=True)
class TrainToEpoch:
    study: Location
    job: Job
    epoch: int

    def carry_out(self, worker: "Worker") -> Outcome:
        try:
            # On a disk that is not shared, writing would succeed and nobody would see the result.
            if not Layout(self.study).study_file.exists():
                raise FileNotFoundError("it is not there; use a bucket or a disk that all share")
            return worker.reach(self.job, self.epoch)
        except OSError as error:
            return UserError(
                f"A worker on {socket.gethostname()} cannot use the study at {self.study}: "
                f"{error}. Once that is mended, the same command continues the study."
            )
        except UserError as error:
            return TrialFailed(str(error))
