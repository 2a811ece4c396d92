"""Runs the Ray driver in its own session, which confines its settings, noise and processes.

Every file of a study is written atomically, so the way to stop a search is simply to kill it.
"""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import psutil

from rra_ray.errors import UserError
from rra_ray.imports import importing
from rra_ray.outage import StorageError
from rra_ray.search.environment import driver_environment
from rra_ray.search.private_folder import make_private_folder, remove_private_folder
from rra_ray.search.request import Request
from rra_ray.storage import write_atomically
from rra_ray.study.layout import Layout
from rra_ray.study.progress import Status
from rra_ray.training.faults import describe_error


def run_driver(
    request: Request, show: Callable[[Status], None], check_lock: Callable[[], None]
) -> Any:
    """Returns the driver's answer, or raises its error."""
    private = make_private_folder()
    log = Layout(request.study).ray_log
    live_log = log if isinstance(log, Path) and not request.dry_run else private / log.name
    try:
        return _follow_driver(request, private, live_log, show, check_lock)
    finally:
        if live_log != log and not request.dry_run:
            with suppress(OSError, UserError):
                check_lock()
                write_atomically(log, live_log.read_bytes())
        remove_private_folder(private)


def _follow_driver(
    request: Request,
    private: Path,
    log: Path,
    show: Callable[[Status], None],
    check_lock: Callable[[], None],
) -> Any:
    ours, theirs = Pipe()
    with log.open("ab") as output, theirs:
        driver = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
            env=driver_environment(private, embedded=request.address is None),
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        ours.send(request)
        while True:
            check_lock()
            if not ours.poll(0.5):
                continue
            message = ours.recv()
            if isinstance(message, UserError):
                raise message
            if not isinstance(message, Status):
                return message
            show(message)
    except (EOFError, ConnectionError):
        raise UserError(
            f"The search process died, perhaps for lack of memory. {request.advice}"
        ) from None
    finally:
        _end_session(driver.pid)
        driver.wait()
        ours.close()


def _end_session(session: int) -> None:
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


def _main(parent: Connection, private: Path) -> None:
    """The driver's side of the pipe."""
    request: Request = parent.recv()
    watcher = threading.Thread(target=_end_with, args=(parent, private))
    watcher.start()
    sys.path += request.import_folders
    try:
        with importing():
            from rra_ray.search.driver import Driver
        answer: object = Driver(request, parent.send).run()
    except UserError as error:
        answer = error
    except StorageError as error:
        answer = UserError(str(error))
    except BaseException as error:  # SystemExit too, or the watcher would keep us for ever.
        traceback.print_exc()
        answer = UserError(f"The search stopped. {describe_error(error)}\n{request.advice}")
    with suppress(OSError):
        parent.send(answer)
    watcher.join()


def _end_with(parent: Connection, private: Path) -> None:
    """If `tune` is killed, its pipe closes, and its tidying falls to us."""
    with suppress(EOFError, OSError):
        parent.recv()
    # A fresh process does it, since Ray's threads here would exit as soon as Ray's services die.
    tidy = [sys.executable, "-P", "-m", __spec__.name, "--tidy", str(private)]
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    os.execv(sys.executable, tidy)


if __name__ == "__main__":
    if sys.argv[1] == "--tidy":
        _end_session(os.getpid())
        remove_private_folder(Path(sys.argv[2]))
    else:
        os.set_inheritable(int(sys.argv[1]), False)
        _main(Connection(int(sys.argv[1])), Path(tempfile.gettempdir()))
