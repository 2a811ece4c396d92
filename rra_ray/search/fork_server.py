"""On one Linux machine, Ray's workers are forks of a process that has imported what they need.

Ray Data, Tune and Train start about ten processes, and each would spend seconds on the same
imports. The server is itself a fork of the driver, so those imports are made once in all.
"""

import gc
import json
import os
import signal
import socket
import sys
import traceback
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from rra_ray.experimental import turned_on
from rra_ray.imports import importing, load
from rra_ray.search import fork_launcher
from rra_ray.search.ray_private.core import become_worker

# A server may get NVIDIA's device files only when CUDA first starts.
_GPU_DEVICES = ("/proc/driver/nvidia", "/dev/nvidiactl", "/dev/kfd", "/dev/dxg")
_SHARED = ("rra_ray.search.shards", "rra_ray.search.trial")
_SHARED_TORCH = ("rra_ray.training.overlap",)
# A first optimizer imports this. The driver needs none, and goes on meanwhile.
_WORKERS_TORCH = ("torch._dynamo",)


def start(private: Path, driver_only: Iterable[int]) -> None:
    """Call it before any thread starts. `driver_only` are file descriptors to close in the fork.

    Whoever can reach the socket can run code, so `private` must be this user's alone.
    """
    # A fork cannot use CUDA if an import has touched it, so with a GPU each worker imports torch.
    with_torch = not any(Path(device).exists() for device in _GPU_DEVICES)
    if sys.platform != "linux" or not (with_torch or turned_on("forks")):
        return
    _import(_SHARED + _SHARED_TORCH * with_torch)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address := str(private / "forks"))
        listener.listen(socket.SOMAXCONN)
        _in_fork(partial(_serve, listener, driver_only, _WORKERS_TORCH * with_torch))
    os.environ[fork_launcher.SOCKET_VARIABLE] = address


def launcher() -> str | None:
    """The script with which Ray asks for a worker, if this process has started a server."""
    return fork_launcher.__file__ if fork_launcher.SOCKET_VARIABLE in os.environ else None


def _import(modules: Iterable[str]) -> None:
    with importing():
        load(*modules)
        gc.freeze()  # A collection in a fork would copy every page that it looks at.


def _in_fork(work: Callable[[], None]) -> None:
    if os.fork():
        return
    try:
        work()
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)


def _serve(listener: socket.socket, driver_only: Iterable[int], modules: Iterable[str]) -> None:
    for descriptor in driver_only:
        os.close(descriptor)
    _import(modules)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # A worker that ends then leaves no zombie.
    while True:
        with listener.accept()[0] as asking:
            _in_fork(partial(_work, listener, asking))


def _work(listener: socket.socket, asking: socket.socket) -> None:
    listener.close()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.setpgid(0, 0)  # Ray kills the process group of a worker that has ended.
    arguments, variables = json.loads(asking.makefile("rb").readline())
    # Ray finds the place of a process's title by the variables that are still the first ones.
    os.environ.update(variables.items() - os.environ.items())
    become_worker(arguments)
