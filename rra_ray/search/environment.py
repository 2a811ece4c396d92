"""The environment that Ray starts in. Stock Ray listens on the LAN and calls metadata services."""

import os
import secrets
import site
import socket
from pathlib import Path

from rra_ray.search.fork_launcher import SOCKET_VARIABLE

_USER_HOME = "RRA_USER_HOME"

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
"""A worker has one core, though a job's script may have set these to all of the job's."""

_ALWAYS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Ray posts a "disabled" record unless the address is not a URL.
    "RAY_USAGE_STATS_REPORT_URL": "off",
    # Under `uv run`, Ray would copy the working folder, with any patient data, to every node.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
    "RAY_COLOR_PREFIX": "0",
    "RAY_DATA_DISABLE_PROGRESS_BARS": "1",
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.5",
    "RAY_TRAIN_METRICS_ENABLED": "0",
    # The study folder is the record: Tune needs neither loggers nor snapshots.
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000",
    "TUNE_MAX_PENDING_TRIALS_PG": "100000",
    "PYTHONUNBUFFERED": "1",
    **ONE_THREAD,
}


def driver_environment(private: Path, *, embedded: bool) -> dict[str, str]:
    """`private` is a folder that only this user can read, removed after the run."""
    environment = {**os.environ, **_ALWAYS, "TMPDIR": str(private)}
    environment.pop("RAY_RUNTIME_ENV_HOOK", None)  # The older way to have that copy made.
    environment.pop(SOCKET_VARIABLE, None)
    if not embedded:
        return environment
    # Ray asks the cloud's metadata service where it runs unless it finds this file in $HOME.
    (private / "ray_bootstrap_config.yaml").write_text("{}")
    loopback = socket.if_indextoname(1)
    return environment | {
        # Ray's metrics would otherwise travel to 127.0.0.1 by way of the hospital's proxy.
        "no_grpc_proxy": "127.0.0.1,localhost",
        "RAY_TMPDIR": str(private),
        "HOME": str(private),
        _USER_HOME: str(Path.home()),
        "PYTHONUSERBASE": site.getuserbase(),
        # Despite its name, this gives the node a loopback address on Linux too.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "GLOO_SOCKET_IFNAME": loopback,
        "NCCL_SOCKET_IFNAME": loopback,
        "NCCL_RAS_ENABLE": "0",
    }


def use_real_home() -> None:
    """Only Ray's own services need the stand-in; bucket credentials live in the real one."""
    if _USER_HOME in os.environ:
        os.environ["HOME"] = os.environ[_USER_HOME]
