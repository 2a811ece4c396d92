"""Starts and ends the session that confines the driver's settings, noise and processes.

It imports nothing slow, so that the driver can load its libraries while `tune` loads its own.
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from multiprocessing import Pipe

import psutil

from rra_ray.search.environment import driver_environment
from rra_ray.search.private_folder import make_private_folder, remove_private_folder

DRIVER_MODULE = "rra_ray.search.driver_process"
_early = ContextVar["DriverSession | None"]("early", default=None)


class DriverSession:
    """The driver waits at `pipe` for its request, and until then writes to `log`."""

    def __init__(self, *, embedded: bool) -> None:
        self.embedded, self.private = embedded, make_private_folder()
        self.log, self._removed = self.private / "output", False
        self.pipe, theirs = Pipe()
        try:
            with self.log.open("ab") as output, theirs:
                role = "embedded" if embedded else "joined"
                self._driver = subprocess.Popen(
                    [sys.executable, "-P", "-m", DRIVER_MODULE, role, str(theirs.fileno())],
                    env=driver_environment(self.private, embedded=embedded),
                    pass_fds=[theirs.fileno()],
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
        except BaseException:
            remove_private_folder(self.private)
            raise

    def stop(self) -> None:
        if not self.pipe.closed:
            end_session(self._driver.pid)
            self._driver.wait()
            self.pipe.close()

    def close(self) -> None:
        self.stop()
        # Only once: after that, anyone may give the folder's name to a link of their own.
        if not self._removed:
            self._removed = True
            remove_private_folder(self.private)


@contextmanager
def started_early(*, embedded: bool) -> Iterator[None]:
    """Within this block, the first call of `session_for` finds a driver that is under way."""
    with closing(DriverSession(embedded=embedded)) as session:
        token = _early.set(session)
        try:
            yield
        finally:
            _early.reset(token)


def session_for(*, embedded: bool) -> DriverSession:
    early = _early.get()
    if early and early.embedded == embedded and not early.pipe.closed:
        return early
    dismiss_early()
    return DriverSession(embedded=embedded)


def dismiss_early() -> None:
    if early := _early.get():
        early.close()


def end_session(session: int) -> None:
    """Kill every other process of a session, and wait until they are gone."""
    while members := [p for p in psutil.process_iter() if _is_member(p, session)]:
        for process in members:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        time.sleep(0.02)


def _is_member(process: psutil.Process, session: int) -> bool:
    with suppress(ProcessLookupError, PermissionError, psutil.Error):
        ours = process.pid != os.getpid() and os.getsid(process.pid) == session
        return ours and process.status() != psutil.STATUS_ZOMBIE
    return False
