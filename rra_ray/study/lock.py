"""One writer at a time in a study folder."""

import fcntl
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
_PROBE_SECONDS = 0.2  # `is_locked` holds the lock for an instant.
CheckLock = Callable[[], None]


@contextmanager
def study_lock(folder: Location) -> Iterator[CheckLock]:
    """Yields a check that raises once the lock is lost, which only a bucket's can be."""
    if isinstance(file := Layout(folder).lock, Path):
        try:
            held = FileLock(file, timeout=_PROBE_SECONDS).acquire()
        except Timeout:
            raise in_use(folder) from None
        with held:
            yield lambda: None
    else:
        with _Lease(file) as lease:
            yield lease.check


def is_locked(folder: Location) -> bool:
    """It writes nothing. Only this advice compares a bucket's clock with ours."""
    file = Layout(folder).lock
    try:
        if isinstance(file, BucketPath):
            return time.time() - file.modified() < _SILENT_SECONDS
        with file.open() as opened:
            fcntl.flock(opened, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except (FileNotFoundError, PermissionError):
        pass
    return False


def in_use(folder: Location) -> UserError:
    return UserError(
        f"{folder} is running. Another rra-ray command is writing to it; wait for that or stop "
        "it. `rra-ray status` shows how far it has come."
    )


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
                raise in_use(self._file.parent)
        self._beat()
        time.sleep(_SETTLE_SECONDS)
        if not self._held():
            raise in_use(self._file.parent)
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
