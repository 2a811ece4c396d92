"""Trains a job's next epoch while the files of its last one are on their way to a bucket."""

from collections import deque
from collections.abc import Callable, Container
from concurrent.futures import Future, ThreadPoolExecutor

from rra_ray.bucket import BucketPath
from rra_ray.training.job import EpochResult, Job, Outcome
from rra_ray.training.lockstep import EpochFiles, store_epoch
from rra_ray.training.worker import Worker

# Beside a longer epoch the requests hardly count, and one that is not wanted costs too much.
_SHORT_SECONDS = 5


class OverlappingWorker:
    """Serves one job's epochs in turn. Only training runs ahead: as with a `Worker`, an epoch's
    files are written after it is asked for, and before it is reported.

    `wait_to_write` is called once in each `reach`. Nothing runs ahead of the `rungs`, after which
    the job is likely to be stopped.
    """

    def __init__(
        self, worker: Worker, wait_to_write: Callable[[], None], rungs: Container[int]
    ) -> None:
        self._worker, self._wait_to_write, self._rungs = worker, wait_to_write, rungs
        self._ahead: Future[tuple[Outcome, list[EpochFiles]]] | None = None

    def reach(self, job: Job, epoch: int, cores: int = 1) -> Outcome:
        ahead, self._ahead = self._ahead, None
        outcome, files = ahead.result() if ahead else self._train(job, epoch, cores)
        if not self._goes_ahead(job, outcome):
            self._store(files)
            return outcome
        with ThreadPoolExecutor(1) as thread:
            stored = thread.submit(self._store, files)
            self._ahead = Future()
            try:
                self._ahead.set_result(self._train(job, epoch + 1, cores))
            except BaseException as error:  # It belongs to the next epoch, SystemExit too.
                self._ahead.set_exception(error)
        stored.result()
        return outcome

    def _goes_ahead(self, job: Job, outcome: Outcome) -> bool:
        if not isinstance(outcome, EpochResult) or not isinstance(job.folder.path, BucketPath):
            return False
        may_end = outcome.finished or outcome.epoch in self._rungs
        return not may_end and outcome.training_seconds < _SHORT_SECONDS

    def _train(self, job: Job, epoch: int, cores: int) -> tuple[Outcome, list[EpochFiles]]:
        """Only after a lost checkpoint is there more than one epoch, and the last one counts."""
        latest: deque[EpochFiles] = deque(maxlen=1)
        return self._worker.reach(job, epoch, cores, store=latest.append), [*latest]

    def _store(self, files: list[EpochFiles]) -> None:
        self._wait_to_write()
        for own in files:
            store_epoch(own)
