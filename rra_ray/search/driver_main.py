"""The process that talks to Ray, started by the supervisor with one end of a pipe."""

import os
import shutil
import signal
import sys
import tempfile
import threading
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from rra_ray.errors import UserError
from rra_ray.search.driver_process import end_session
from rra_ray.search.request import Request


def main(supervisor: Connection, private: Path) -> None:
    request: Request = supervisor.recv()
    watcher = threading.Thread(target=_end_with, args=(supervisor, private))
    watcher.start()
    sys.path += request.import_folders
    try:
        from rra_ray.search.driver import conduct

        answer: object = conduct(request, supervisor.send)
    except UserError as error:
        answer = error
    except Exception as error:
        traceback.print_exc()
        answer = UserError(f"The search stopped: {type(error).__name__}: {error}\n{request.advice}")
    with suppress(OSError):
        supervisor.send(answer)
    watcher.join()


def _end_with(supervisor: Connection, private: Path) -> None:
    """If the supervisor is killed, its pipe closes, and its tidying falls to us."""
    with suppress(EOFError, OSError):
        supervisor.recv()
    # A fresh process does it, since Ray's threads here would exit as soon as Ray's services die.
    tidy = [sys.executable, "-P", "-m", __spec__.name, "--tidy", str(private)]
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    os.execv(sys.executable, tidy)


if __name__ == "__main__":
    if sys.argv[1] == "--tidy":
        end_session(os.getpid())
        shutil.rmtree(sys.argv[2], ignore_errors=True)
    else:
        os.set_inheritable(int(sys.argv[1]), False)
        main(Connection(int(sys.argv[1])), Path(tempfile.gettempdir()))
