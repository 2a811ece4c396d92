"""The actor through which a worker group of Ray Train workers gets its orders."""

import asyncio
from typing import Any

import ray

from rra_ray.search.cluster import this_node
from rra_ray.search.messages import Outcome, TrainToEpoch


class CommandChannel:
    """Holds one order at a time. Orders are numbered, so each rank sees each of them once."""

    def __init__(self) -> None:
        self._changed = asyncio.Condition()
        self._number = 0
        self._order: TrainToEpoch | None = None
        self._reply: Outcome | RuntimeError | None = None
        self._closed = False

    async def send(self, order: TrainToEpoch) -> Outcome:
        async with self._changed:
            # An order outlives a trial that died waiting for it, and the ranks must end it first.
            await self._changed.wait_for(lambda: self._order is None)
            self._number, self._order, self._reply = self._number + 1, order, None
            self._changed.notify_all()
            await self._changed.wait_for(lambda: self._reply is not None or self._closed)
            reply, self._order = self._reply or RuntimeError("The workers have gone."), None
            self._changed.notify_all()
        if isinstance(reply, RuntimeError):
            raise reply
        return reply

    async def next_order(self, after: int) -> tuple[int, TrainToEpoch] | None:
        """None tells a worker to leave."""
        async with self._changed:
            await self._changed.wait_for(
                lambda: self._closed or (self._number > after and self._order and not self._reply)
            )
            return (self._number, self._order) if self._order and not self._closed else None

    async def reply(self, reply: Outcome | RuntimeError) -> None:
        async with self._changed:
            self._reply = reply
            self._changed.notify_all()

    async def close(self) -> None:
        async with self._changed:
            self._closed = True
            self._changed.notify_all()


def open_channel() -> Any:
    return ray.remote(num_cpus=0, label_selector=this_node())(CommandChannel).remote()
