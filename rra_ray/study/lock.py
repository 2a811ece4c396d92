"""One writer at a time in a study folder."""

import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from rra_ray.bucket import BucketPath
from rra_ray.errors import UserError
from rra_ray.storage import Location
from rra_ray.study.layout import Layout

_BEAT_SECONDS = 2.0
_SILENT_SECONDS = 15.0
_SETTLE_SECONDS = 1.0
CheckLock = Callable[[], None]


@contextmanager
def study_lock(folder: Location) -> Iterator[CheckLock]:
    """Yields a check that raises once the lock is lost, which only a bucket's can be."""
    if isinstance(file := Layout(folder).lock, Path):
        try:
            held = FileLock(file, blocking=False).acquire()
        except Timeout:
            raise _in_use(folder) from None
        with held:
            yield lambda: None
    else:
        with _Lease(file) as lease:
            yield lease.check


def _in_use(folder: Location) -> UserError:
    return UserError(f"Another rra-ray command is writing to {folder}; wait for it or stop it.")


class _Lease:
    """Buckets have no locks. The holder keeps changing a file; one that stays still is abandoned.

    No clocks are compared between machines.
    """

    def __init__(self, file: BucketPath) -> None:
        self._file = file
        self._token = secrets.token_hex(16).encode()
        self._released = threading.Event()
        self._beats = threading.Thread(target=self._keep_beating, daemon=True)
        self._renewed = time.monotonic()

    def __enter__(self) -> "_Lease":
        seen, deadline = self._read(), time.monotonic() + _SILENT_SECONDS
        while seen and time.monotonic() < deadline:
            time.sleep(_BEAT_SECONDS / 4)
            if self._read() not in (seen, b""):
                raise _in_use(self._file.parent)
        self._beat()
        time.sleep(_SETTLE_SECONDS)
        if not self._held():
            raise _in_use(self._file.parent)
        self._beats.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._released.set()
        self._beats.join()
        with suppress(OSError, UserError):
            self.check()
            self._file.unlink()

    def check(self) -> None:
        # The holder gives up well before anyone else may take over.
        if time.monotonic() - self._renewed > _SILENT_SECONDS * 2 / 3:
            raise UserError(
                f"Lost the lock on {self._file.parent}: its storage does not answer, or another "
                "command took over. Nothing is lost; run the same command again to continue."
            )

    def _keep_beating(self) -> None:
        while not self._released.wait(_BEAT_SECONDS):
            with suppress(OSError):
                if self._held():
                    self._beat()

    def _beat(self) -> None:
        started = time.monotonic()
        self._file.write_bytes(self._token + f" {started}".encode())
        self._renewed = started

    def _held(self) -> bool:
        return self._read().startswith(self._token)

    def _read(self) -> bytes:
        try:
            return self._file.read_bytes()
        except FileNotFoundError:
            return b""
