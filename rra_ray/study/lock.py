"""One writer at a time in a study folder."""

import fcntl
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from rra_ray.bucket import TRUST_SECONDS, BucketPath, Claim
from rra_ray.errors import UserError
from rra_ray.outage import LOCKED, impatiently, patiently
from rra_ray.storage import Location
from rra_ray.study.layout import Layout

_BEAT_SECONDS = 2.0
_SILENT_SECONDS = 15.0
_SETTLE_SECONDS = 1.0
# The last holder may only be cut off, and Arrow repeats a write that it has begun for 6 s.
_TAKEOVER_SECONDS = TRUST_SECONDS + 8
_PROBE_SECONDS = 0.2  # `is_locked` holds the lock for an instant.
CheckLock = Callable[[], None]


@contextmanager
def study_lock(folder: Location) -> Iterator[CheckLock]:
    """Yields a check that waits out an outage, and raises once a bucket's lock is lost."""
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
        self._file, self._claim = file, Claim(file, secrets.token_hex(16).encode())
        self._released = threading.Event()
        self._beats = threading.Thread(target=self._keep_beating, daemon=True)
        self._renewed = time.monotonic()

    def __enter__(self) -> "_Lease":
        if self._file.parent in LOCKED:
            raise in_use(self._file.parent)
        with impatiently():
            self._take()
        LOCKED[self._file.parent] = self._claim
        self._beats.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._released.set()
        try:
            self._beats.join()
            with suppress(OSError, UserError), impatiently():
                self._file.unlink()
        finally:
            del LOCKED[self._file.parent]

    @patiently
    def check(self) -> None:
        """If beats have failed, it waits for storage and renews the lock, unless that is lost."""
        if time.monotonic() - self._renewed > 2 * _BEAT_SECONDS:
            self._beat()

    def _take(self) -> None:
        seen, deadline = self._claim.read(), time.monotonic() + _SILENT_SECONDS
        while seen and time.monotonic() < deadline:
            time.sleep(_BEAT_SECONDS / 4)
            if self._claim.read() not in (seen, b""):
                raise in_use(self._file.parent)
        self._beat()
        time.sleep(_TAKEOVER_SECONDS if seen else _SETTLE_SECONDS)
        if not self._claim.read().startswith(self._claim.token):
            raise in_use(self._file.parent)

    def _keep_beating(self) -> None:
        while not self._released.wait(_BEAT_SECONDS):
            with suppress(OSError, UserError), impatiently():
                self._beat()

    def _beat(self) -> None:
        """Like any write in a locked folder, it confirms the claim first."""
        started = time.monotonic()
        self._file.write_bytes(self._claim.token + f" {started}".encode())
        self._renewed = started
