"""Ray's nodes and worker processes. Imports no torch."""

import os
import runpy
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from ray._private.node import Node
from ray._private.runtime_env.context import RuntimeEnvContext
from ray._private.state import state
from ray._private.utils import update_envs
from ray._private.workers import setup_worker

NO_RESERVATION = {"node:__internal_head__": 0.001}
"""Tune makes every trial hold something. This keeps nothing from a worker."""


def autoscaler_node_groups() -> list[Any]:
    config = state.get_cluster_config()
    return list(config.node_group_configs) if config else []


def trial_actor(trial: Any) -> Any:
    """That of a Tune trial, or None unless it runs."""
    return trial.temporary_state.ray_actor


@contextmanager
def lean_node(launcher: str | None) -> Iterator[None]:
    """A `ray.init` within this block starts its workers with that script, if any.

    It also leaves out two processes that one machine does not need: the autoscaler's, and the
    dashboard's, which without a dashboard only gathers usage statistics.
    """

    class LeanNode(Node):
        def start_monitor(self) -> None:
            pass

        def start_api_server(self, **_: Any) -> None:
            self._webui_url = ""

        def start_raylet(self, *args: Any, **options: Any) -> None:
            if launcher:
                self._ray_params.setup_worker_path = launcher
            super().start_raylet(*args, **options)

    with patch("ray._private.node.Node", LeanNode):
        yield


def become_worker(arguments: list[str]) -> None:
    """Does in this process what Ray's own launcher does in a new one, for variables and modules."""
    options, sys.argv = setup_worker.parser.parse_known_args(arguments)
    context = RuntimeEnvContext.deserialize(options.serialized_runtime_env_context or "{}")
    update_envs(context.env_vars)
    sys.path[:0] = filter(None, context.env_vars.get("PYTHONPATH", "").split(os.pathsep))
    # Python's own flags may come before the script.
    sys.argv = sys.argv[[word.endswith(".py") for word in sys.argv].index(True) :]
    runpy.run_path(sys.argv[0], run_name="__main__")
