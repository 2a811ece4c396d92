"""A trial's folds side by side on free cores.

Each operation still runs on one thread, and folds share nothing that changes, so the number of
cores changes no result.
"""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event
from typing import TypeVar

import torch

Result = TypeVar("Result")

_CORES = ContextVar("cores", default=1)
# Its threads start when needed and then stay, since libraries keep buffers for each thread.
_POOL = ThreadPoolExecutor(32, "fold")


@contextmanager
def using_cores(cores: int) -> Iterator[None]:
    earlier = _CORES.set(cores)
    try:
        yield
    finally:
        _CORES.reset(earlier)


def usable_cores() -> int:
    return _CORES.get()


def take_turns(tasks: Iterable[Iterator[None]]) -> None:
    """Runs each to its end, a step at a time, so that five keep two cores busy to the last.

    On one core, the order is that of a round robin.
    """
    waiting, stopped = deque(tasks), Event()
    flushes_denormals = sys.float_info.min / 2 == 0

    def work() -> None:
        try:
            while not stopped.is_set():
                try:
                    task = waiting.popleft()
                except IndexError:
                    return
                for _ in task:
                    waiting.append(task)
                    break
        except BaseException:
            stopped.set()
            raise

    def assist() -> None:
        # Each thread has these settings to itself, and both affect rounding.
        torch.set_flush_denormal(flushes_denormals)
        torch.init_num_threads()
        work()

    assistants = [_POOL.submit(assist) for _ in range(min(usable_cores(), len(waiting)) - 1)]
    try:
        work()
    finally:
        wait(assistants)
    for assistant in assistants:
        assistant.result()


def side_by_side(work: Callable[[int], Result], folds: Sequence[int]) -> list[Result]:
    results: dict[int, Result] = {}

    def task(fold: int) -> Iterator[None]:
        results[fold] = work(fold)
        yield

    take_turns(map(task, folds))
    return [results[fold] for fold in folds]
