"""The machines at a study's disposal: how many trials fit now, and their worker groups."""

import time
from typing import Any

from rra_ray.errors import UserError
from rra_ray.search import cluster
from rra_ray.search.free_cores import FreeCores
from rra_ray.search.placement import Placement, trials_at_once
from rra_ray.search.shards import Shards
from rra_ray.search.stacked_workers import StackedWorkers
from rra_ray.search.worker_group import WorkerGroup
from rra_ray.training.job import RunFolder

_RECOUNT_SECONDS = 2
_ROOMLESS_MINUTES = 1
_AUTOSCALER_MINUTES = 45


class WorkerGroupPool:
    def __init__(self, shards: Shards, *, embedded: bool) -> None:
        self.shards, self._embedded = shards, embedded
        self.free_cores = FreeCores() if embedded else None
        self._count_nodes()
        self._had_room_at = time.monotonic()
        self._idle: list[WorkerGroup] = []
        self._busy: dict[str, WorkerGroup] = {}
        self.stacked: StackedWorkers | None = None

    def slots(self, placement: Placement) -> int:
        """Nodes come and go. Trials may wait for them, but not for ever."""
        if time.monotonic() - self._counted_at > _RECOUNT_SECONDS:
            self._count_nodes()
        minutes = _AUTOSCALER_MINUTES if placement.slots(self._nodes) else _ROOMLESS_MINUTES
        if placement.slots(self._live):
            self._had_room_at = time.monotonic()
        elif time.monotonic() - self._had_room_at > 60 * minutes:
            raise UserError(
                f"The cluster has had no room for a trial for {minutes} min; `ray status` may say "
                "why. Once it has workers, the same command continues the study."
            )
        workers = trials_at_once(placement, self._live, self._nodes)
        return self.stacked.slots(workers) if self.stacked else workers

    def describe(self, placement: Placement) -> str:
        if not placement.slots(self._live):
            return "Waiting for workers"
        return f"Searching, {placement.describe(self._live)}"

    def _count_nodes(self) -> None:
        self._live = cluster.live_nodes()
        self._nodes = cluster.possible_nodes(self._live)
        self._counted_at = time.monotonic()

    def channel(self, trial: str, placement: Placement, folder: RunFolder) -> Any:
        """Where a trial that does not train in its own actor sends its commands."""
        if self.stacked:
            workers = trials_at_once(placement, self._live, self._nodes)
            return self.stacked.lease(trial, folder, workers)
        return self.lease(trial, placement).channel

    def lease(self, user: str, placement: Placement) -> WorkerGroup:
        self.make_room(placement)
        if not self._idle:
            shards = self.shards.split(placement.workers)
            self._idle.append(WorkerGroup(placement, shards, embedded=self._embedded))
        self._busy[user] = self._idle.pop()
        return self._busy[user]

    def release(self, user: str, *, keep: bool, failed: bool = False) -> None:
        """A group that no run needs leaves, since a busy one may be waiting for its machines."""
        if self.stacked:
            alive = self.stacked.placement.slots(self._live)
            self.stacked.release(user, failed=failed, keep=alive if keep else 0)
        if group := self._busy.pop(user, None):
            self._idle.append(group)
            if not keep or len(self._busy) >= self.slots(group.placement):
                self.make_room(None)

    def make_room(self, placement: Placement | None) -> None:
        """Dismiss the idle workers that cannot serve `placement`."""
        if self.stacked and self.stacked.placement != placement:
            self.stacked.dismiss()
            self.stacked = None
        if placement and placement.stacked > 1 and not self.stacked:
            self.stacked = StackedWorkers(placement, self.shards.split(1)[0])
        for group in self._idle:
            if group.placement != placement:
                group.dismiss()
        self._idle = [group for group in self._idle if group.placement == placement]
