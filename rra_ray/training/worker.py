"""A process that holds a shard and works on one job after another."""

import gc
from contextlib import nullcontext
from functools import lru_cache

import pyarrow as pa
import torch

from rra_ray.config.train import InputSettings
from rra_ray.data.folds import StayIndex
from rra_ray.data.schema import Schema
from rra_ray.imports import importing
from rra_ray.models.build import is_classical
from rra_ray.training.distributed import DistContext, Shard
from rra_ray.training.exclusive import EXCLUSIVE
from rra_ray.training.faults import stall_seconds
from rra_ray.training.gpu_check import gpu_fault
from rra_ray.training.job import Job, Outcome, TrialFailed
from rra_ray.training.lockstep import Lockstep, Store, store_epoch
from rra_ray.training.stacking.shapes import is_stackable
from rra_ray.training.stacking.trainer import StackTrainer
from rra_ray.training.threads import using_cores
from rra_ray.training.watchdog import watchdog


class Worker:
    def __init__(
        self,
        stays: pa.Table,
        stay_index: StayIndex,
        dist: DistContext,
        trainer: StackTrainer | None = None,
    ) -> None:
        # Softmax tails underflow into denormals, which many CPUs handle very slowly.
        torch.set_flush_denormal(True)
        # By default cuDNN rounds fp32 to TF32, and may sum in a different order each time.
        torch.backends.cudnn.allow_tf32, torch.backends.cudnn.deterministic = False, True

        @lru_cache(maxsize=1)
        def shard(schema: Schema, inputs: InputSettings) -> Shard:
            return Shard.load(stays, stay_index, schema, inputs, dist)

        self._shard = shard
        self._dist, self._trainer = dist, trainer
        self._fault = gpu_fault() if dist.device.type == "cuda" else None
        self._run: Lockstep | None = None

    def reach(self, job: Job, epoch: int, cores: int = 1, store: Store = store_epoch) -> Outcome:
        """Train `job` up to `epoch`, or report the later epoch that its checkpoint has reached.

        Asking twice does no harm, so whoever was interrupted simply asks again.
        """
        if self._fault:
            return self._fault
        trainer = self._trainer if is_stackable(job.settings.model) else None
        # A classical model is fitted in one call, which may take any time.
        # A trainer keeps its own watch.
        watched = nullcontext if trainer or is_classical(job.settings.model) else watchdog
        if self._run is None or self._run.job != job or epoch == 1:
            self.release()
            # A first optimizer imports half of torch.
            with EXCLUSIVE, watched(stall_seconds(None)), importing():
                if self._dist.device.type == "cuda":
                    # A CUDA graph freed later would take cuBLAS's workspace from the next one.
                    gc.collect()
                shard = self._shard(job.schema, job.settings.inputs)
                self._run = Lockstep(job, shard, self._dist, trainer)
        run = self._run
        # A user's code may keep state or draw global random numbers, and ranks must keep one order.
        if (
            job.settings.model.import_paths
            or self._dist.size > 1
            or self._dist.device.type != "cpu"
        ):
            cores = 1
        try:
            while run.last is None or (run.last.epoch < epoch and not run.last.finished):
                with watched(stall_seconds(run.last)), using_cores(cores):
                    run.step(store)
        except TrialFailed as error:
            self.release()
            return error
        self._dist.wait()
        return run.last

    def release(self) -> None:
        """Forgets the job, and any epoch that was trained ahead for it."""
        if self._run and self._trainer:
            self._trainer.leave(self._run.job)
        self._run = None


def lone_worker(
    stays: pa.Table, stay_index: StayIndex, *, gpu: bool, stacked: bool = False
) -> Worker:
    # A CPU has no time to spare for an epoch that may never be asked for.
    trainer = StackTrainer(ahead=gpu) if stacked else None
    return Worker(stays, stay_index, DistContext(torch.device("cuda" if gpu else "cpu")), trainer)
