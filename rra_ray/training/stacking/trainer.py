"""The thread that trains the epochs of all a process's trials together, a round at a time."""

import threading
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, field
from itertools import islice

import torch

from rra_ray.models.risk_model import RiskModel
from rra_ray.training.device import GraphStepRunner, StepRunner
from rra_ray.training.distributed import Shard
from rra_ray.training.exclusive import EXCLUSIVE
from rra_ray.training.faults import stall_seconds
from rra_ray.training.job import Job, RunFolder
from rra_ray.training.stacking.shapes import stack_key
from rra_ray.training.stacking.stack import Member, Stack, State
from rra_ray.training.threads import take_turns
from rra_ray.training.watchdog import watchdog

_WAIT_SECONDS = 2.0
"""For a trial that is late for a round. Going without it changes M, which takes a new graph."""

_Key = tuple[Hashable, int]
Trained = list[tuple[State, float]]
"""For each member, its new state and the sum of its batches' losses."""


@dataclass(frozen=True)
class _Order:
    job: Job
    model: RiskModel
    shard: Shard
    members: Sequence[Member]
    answer: Future[Trained] = field(default_factory=Future)


class StackTrainer:
    def __init__(self, *, ahead: bool) -> None:
        self.ahead = ahead
        """Whether a trial's next epoch trains while its last one is scored and stored."""
        self._changed = threading.Condition()
        self._orders: dict[RunFolder, _Order | None] = {}
        self._stacks: dict[_Key, tuple[Stack, StepRunner]] = {}
        self._thread = ThreadPoolExecutor(1, initializer=torch.set_flush_denormal, initargs=(True,))

    def submit(
        self, job: Job, model: RiskModel, shard: Shard, members: Sequence[Member]
    ) -> Future[Trained]:
        """Later rounds wait for this job too, until it leaves."""
        with self._changed:
            order = self._orders[job.folder] = _Order(job, model, shard, members)
            self._changed.notify_all()
        self._thread.submit(self._round)
        return order.answer

    def leave(self, job: Job) -> None:
        """The last to leave waits until the device is free."""
        with self._changed:
            self._orders.pop(job.folder, None)
            self._changed.notify_all()
            cleared = None if self._orders else self._thread.submit(self._stacks.clear)
        if cleared:
            cleared.result()

    def _round(self) -> None:
        with self._changed:
            if any(self._orders.values()):
                self._changed.wait_for(lambda: all(self._orders.values()), _WAIT_SECONDS)
            if not (orders := [order for order in self._orders.values() if order]):
                return
            self._orders = dict.fromkeys(self._orders)
        try:
            with watchdog(len(orders) * stall_seconds(None)):
                self._train(orders)
        except BaseException as error:
            self._stacks.clear()
            for order in orders:
                if not order.answer.done():
                    order.answer.set_exception(error)

    def _train(self, orders: Sequence[_Order]) -> None:
        alike: dict[Hashable, list[_Order]] = defaultdict(list)
        for order in orders:
            alike[stack_key(order.job)].append(order)
        groups = {(key, sum(len(o.members) for o in own)): own for key, own in alike.items()}
        for key in self._stacks.keys() - groups.keys():
            del self._stacks[key]
        with ExitStack() as epochs:
            take_turns([self._begin(key, own, epochs) for key, own in groups.items()])
            for stack, runner in self._stacks.values():
                # Waiting here, and not on the default stream, leaves that one free for scoring.
                with runner.stream():
                    stack.wait()
        for key, own in groups.items():
            trained = self._stacks[key][0].results()
            for order in own:
                order.answer.set_result([next(trained) for _ in order.members])

    def _begin(self, key: _Key, orders: Sequence[_Order], epochs: ExitStack) -> Iterator[None]:
        """Returns the steps that are left."""
        first, members = orders[0], [member for order in orders for member in order.members]
        is_new = key not in self._stacks
        with EXCLUSIVE if is_new else nullcontext():
            if is_new:
                stack = Stack(first.model, len(members), first.job.settings.train, first.shard)
                self._stacks[key] = stack, self._runner(stack, first)
            stack, runner = self._stacks[key]
            stack.load(members)
            epochs.enter_context(runner.epoch())
            steps = stack.steps(runner)
            # A graph is captured in its second step.
            take_turns([islice(steps, 2)])
        return steps

    def _runner(self, stack: Stack, order: _Order) -> StepRunner:
        device = order.shard.labels.device
        if device.type != "cuda" or not order.job.settings.train.cuda_graphs:
            return StepRunner(stack.step)
        # Torch hands out the same 32 streams in turn, and frees a stream's cuBLAS workspace along
        # with any graph that was captured on it.
        taken = [_stream_of(runner) for _, runner in self._stacks.values()]
        runners = (GraphStepRunner(stack.step, device) for _ in range(len(taken) + 1))
        return next(runner for runner in runners if _stream_of(runner) not in taken)


def _stream_of(runner: StepRunner) -> int:
    with runner.stream():
        return int(torch.cuda.current_stream().cuda_stream)
