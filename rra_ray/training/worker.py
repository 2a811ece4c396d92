"""A process that holds a shard and works on one job after another."""

import gc
from functools import lru_cache

import pyarrow as pa
import torch

from rra_ray.config.inputs import InputSettings
from rra_ray.data.folds import Roster
from rra_ray.data.schema import Schema
from rra_ray.training.job import EpochResult, Job, Unfit
from rra_ray.training.lockstep import Lockstep
from rra_ray.training.team import Shard, Team


class Worker:
    def __init__(self, stays: pa.Table, roster: Roster, team: Team) -> None:
        # Softmax tails underflow into denormals, which many CPUs handle very slowly.
        torch.set_flush_denormal(True)
        # By default cuDNN rounds fp32 to TF32, and may sum in a different order each time.
        torch.backends.cudnn.allow_tf32, torch.backends.cudnn.deterministic = False, True

        @lru_cache(maxsize=1)
        def shard(schema: Schema, inputs: InputSettings) -> Shard:
            return Shard.load(stays, roster, schema, inputs, team)

        self._shard = shard
        self._team = team
        self._run: Lockstep | None = None

    def reach(self, job: Job, epoch: int) -> EpochResult | Unfit:
        """Train `job` up to `epoch`, or report the later epoch that its checkpoint has reached.

        Asking twice does no harm, so whoever was interrupted simply asks again.
        """
        if self._run is None or self._run.job != job or epoch == 1:
            self._run = None
            if self._team.device.type == "cuda":
                # A CUDA graph freed later would take cuBLAS's workspace from the next one.
                gc.collect()
            self._run = Lockstep(job, self._shard(job.schema, job.settings.inputs), self._team)
        run = self._run
        try:
            while run.last is None or (run.last.epoch < epoch and not run.last.finished):
                run.step()
        except Unfit as error:
            self._run = None
            return error
        self._team.wait()
        return run.last


def lone_worker(stays: pa.Table, roster: Roster, *, gpu: bool) -> Worker:
    return Worker(stays, roster, Team(torch.device("cuda" if gpu else "cpu")))
