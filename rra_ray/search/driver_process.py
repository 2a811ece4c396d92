"""Both ends of the pipe between `tune` and the Ray driver, which runs in a session of its own.

Every file of a study is written atomically, so the way to stop a search is simply to kill it.
"""

import gc
import os
import signal
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable
from contextlib import closing, suppress
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NoReturn

from rra_ray.errors import UserError
from rra_ray.imports import importing
from rra_ray.outage import StorageError
from rra_ray.search.driver_session import end_session, session_for
from rra_ray.search.private_folder import remove_private_folder
from rra_ray.search.request import Request
from rra_ray.storage import Location, write_atomically
from rra_ray.study.layout import Layout
from rra_ray.study.progress import Status
from rra_ray.training.faults import describe_error


def run_driver(
    request: Request, show: Callable[[Status], None], check_lock: Callable[[], None]
) -> Any:
    """Returns the driver's answer, or raises its error."""
    with closing(session_for(embedded=request.address is None)) as session:
        try:
            return _follow_driver(session.pipe, request, show, check_lock)
        finally:
            session.stop()
            if not request.dry_run:
                with suppress(OSError, UserError):
                    check_lock()
                    _keep_log(session.log.read_bytes(), Layout(request.study).ray_log)


def _keep_log(output: bytes, log: Location) -> None:
    """A driver writes straight to a study on a disk, once it has been told which."""
    if isinstance(log, Path):
        with log.open("ab") as file:
            file.write(output)
    else:
        write_atomically(log, output)


def _follow_driver(
    pipe: Connection,
    request: Request,
    show: Callable[[Status], None],
    check_lock: Callable[[], None],
) -> Any:
    try:
        pipe.send(request)
        while True:
            check_lock()
            if not pipe.poll(0.5):
                continue
            message = pipe.recv()
            if isinstance(message, UserError):
                raise message
            if not isinstance(message, Status):
                return message
            show(message)
    except (EOFError, ConnectionError):
        raise UserError(
            f"The search process died, perhaps for lack of memory. {request.advice}"
        ) from None


def drive(role: str, descriptor: int) -> None:
    """The driver's side of the pipe."""
    os.set_inheritable(descriptor, False)
    parent, private = Connection(descriptor), Path(tempfile.gettempdir())
    # An import that fails here fails again below, where the user can be told.
    with suppress(ImportError), importing():
        if role == "embedded":
            import_module("rra_ray.search.fork_server").start(private, [descriptor])
        import_module("rra_ray.search.driver")
        gc.freeze()
    try:
        request: Request = parent.recv()
    except (EOFError, OSError):
        _tidy(private)
    watcher = threading.Thread(target=_end_with, args=(parent, private))
    watcher.start()
    sys.path += request.import_folders
    try:
        if isinstance(log := Layout(request.study).ray_log, Path) and not request.dry_run:
            with log.open("ab") as output:
                for stream in (sys.stdout, sys.stderr):
                    os.dup2(output.fileno(), stream.fileno())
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
    _tidy(private)


def _tidy(private: Path) -> NoReturn:
    # A fresh process does it, since Ray's threads here would exit as soon as Ray's services die.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    os.execv(sys.executable, [sys.executable, "-P", "-m", __spec__.name, "tidy", str(private)])


if __name__ == "__main__":
    if sys.argv[1] == "tidy":
        end_session(os.getpid())
        remove_private_folder(Path(sys.argv[2]))
    else:
        drive(sys.argv[1], int(sys.argv[2]))
