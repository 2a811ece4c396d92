"""What passes between the driver and a worker, whichever way it is placed. Imports no torch."""

import asyncio
import errno
import socket
from dataclasses import dataclass
from typing import Any, Protocol

import pyarrow as pa
import ray

from rra_ray.bucket import LostLock
from rra_ray.data.folds import StayIndex
from rra_ray.errors import UserError
from rra_ray.outage import StorageError
from rra_ray.storage import Location
from rra_ray.study.layout import Layout
from rra_ray.training.faults import WorkerFault, describe_error
from rra_ray.training.job import Job, Outcome

_FOUND: set[Location] = set()
"""The studies that this process has seen. In a bucket, looking again would cost a request."""


class Reaches(Protocol):
    """Any kind of worker."""

    def reach(self, job: Job, epoch: int, cores: int, /) -> Outcome: ...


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
    cores: int = 1

    def run_on(self, worker: Reaches) -> Outcome:
        """Raises what may pass, so that the command is repeated in new processes on every rank."""
        # On a disk that is not shared, writing would succeed and nobody would see the result.
        try:
            if self.study not in _FOUND and not Layout(self.study).study_file.exists():
                return self._unusable("it is not there; use a bucket or a disk that all share")
        except OSError as error:
            return self._unusable(error)
        _FOUND.add(self.study)
        try:
            return worker.reach(self.job, self.epoch, self.cores)
        except (StorageError, LostLock) as error:
            return UserError(f"A worker on {socket.gethostname()} stopped. {error}")
        except BaseException as error:  # SystemExit too.
            if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                return self._unusable(error)
            raise WorkerFault(describe_error(error)) from error

    def _unusable(self, reason: object) -> UserError:
        return UserError(
            f"A worker on {socket.gethostname()} cannot use the study at {self.study}: "
            f"{reason}. Once that is mended, the same command continues the study."
        )


class CommandChannel:
    """The actor that holds a worker group's commands, one at a time. Each rank sees each once."""

    def __init__(self) -> None:
        self._changed = asyncio.Condition()
        self._number = 0
        self._command: TrainToEpoch | None = None
        self._reply: Outcome | RuntimeError | None = None
        self._closed = False

    async def send(self, command: TrainToEpoch) -> Outcome:
        async with self._changed:
            # A command outlives a trial that died waiting for it, and the ranks must end it first.
            await self._changed.wait_for(lambda: self._command is None)
            self._number, self._command, self._reply = self._number + 1, command, None
            self._changed.notify_all()
            await self._changed.wait_for(lambda: self._reply is not None or self._closed)
            reply, self._command = self._reply or RuntimeError("The workers have gone."), None
            self._changed.notify_all()
        if isinstance(reply, RuntimeError):
            raise reply
        return reply

    async def next_command(self, after: int) -> tuple[int, TrainToEpoch] | None:
        """None tells a worker to leave."""
        async with self._changed:
            await self._changed.wait_for(
                lambda: self._closed or (self._number > after and self._command and not self._reply)
            )
            return (self._number, self._command) if self._command and not self._closed else None

    async def reply(self, reply: Outcome | RuntimeError) -> None:
        async with self._changed:
            self._reply = reply
            self._changed.notify_all()

    async def close(self) -> None:
        async with self._changed:
            self._closed = True
            self._changed.notify_all()


def this_node() -> dict[str, str]:
    """A label selector that keeps a task or an actor beside the driver."""
    return {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
