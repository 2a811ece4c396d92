"""A process that works on several jobs at once, each on the thread that asks for it."""

import copy
from threading import Lock

import torch

from rra_ray.training.job import Job, Outcome, RunFolder
from rra_ray.training.worker import Worker


class SharedWorker:
    """Each job has a copy of an idle `worker`. They share its stays, and meet in its trainer."""

    def __init__(self, worker: Worker) -> None:
        self._idle = worker
        self._workers: dict[RunFolder, tuple[Lock, Worker]] = {}

    def reach(self, job: Job, epoch: int, cores: int = 1) -> Outcome:
        torch.set_flush_denormal(True)  # Each thread has its own setting.
        lock, worker = self._workers.setdefault(job.folder, (Lock(), copy.copy(self._idle)))
        with lock:
            return worker.reach(job, epoch, cores)

    def release(self, folder: RunFolder) -> None:
        """The others no longer wait for that job. It can still go on from its checkpoint."""
        if known := self._workers.get(folder):
            with known[0]:
                known[1].release()
