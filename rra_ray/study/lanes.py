"""Work done on threads, in order within each lane."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

_THREADS = 64


class Lanes:
    """After an error no more work is done, since later work relies on earlier work."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(_THREADS)
        self._changed = threading.Condition()
        self._lanes: dict[str, deque[Callable[[], object]]] = {}
        self._error: BaseException | None = None

    def add(self, lane: str, work: Callable[[], None]) -> None:
        self.check()
        self._add(lane, lambda: None if self._error else work())

    def then(self, lane: str, tell: Callable[[bool], object]) -> None:
        """Once the lane's work so far is over, tells whether it was done."""
        self._add(lane, lambda: tell(self._error is None))

    def check(self) -> None:
        if self._error:
            raise self._error

    def wait(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._lanes)
        self.check()

    def _add(self, lane: str, work: Callable[[], object]) -> None:
        with self._changed:
            if lane not in self._lanes:
                self._lanes[lane] = deque()
                self._threads.submit(self._work_through, lane)
            self._lanes[lane].append(work)

    def _work_through(self, lane: str) -> None:
        while work := self._next(lane):
            try:
                work()
            except BaseException as error:
                self._error = self._error or error

    def _next(self, lane: str) -> Callable[[], object] | None:
        with self._changed:
            if self._lanes[lane]:
                return self._lanes[lane].popleft()
            del self._lanes[lane]
            self._changed.notify_all()
            return None
