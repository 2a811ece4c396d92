"""How a trial learns that its last epoch is recorded, since Tune only tells it to go on.

A checkpoint may be one epoch ahead of its run's record and no more, or resuming would skip one.
"""

import asyncio
from collections import defaultdict
from typing import Any

import ray

from rra_ray.search.messages import this_node


class _Desk:
    def __init__(self) -> None:
        self._receipts = defaultdict[str, asyncio.Queue[bool]](asyncio.Queue)

    async def give(self, trial: str, stored: bool) -> None:
        self._receipts[trial].put_nowait(stored)

    async def take(self, trial: str) -> bool:
        stored = await self._receipts[trial].get()
        del self._receipts[trial]
        return stored


class Receipts:
    """The driver gives a trial one for each of its steps."""

    def __init__(self) -> None:
        remote: Any = ray.remote
        # Every trial may be waiting at once, and none may keep its own receipt out.
        options = {"num_cpus": 0, "max_concurrency": 10**6, "label_selector": this_node()}
        self._desk = remote(**options)(_Desk).remote()

    def give(self, trial: str, stored: bool) -> None:
        self._desk.give.remote(trial, stored)

    def ask(self, trial: str) -> Any:
        """Returns at once, with what `wait_for` needs."""
        return self._desk.take.remote(trial)


def wait_for(receipt: Any) -> None:
    if not ray.get(receipt):
        raise RuntimeError("The driver could not store this run's record.")
