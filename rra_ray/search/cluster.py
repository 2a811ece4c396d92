"""Starting Ray on this machine or joining a cluster, and what machines that gives."""

import tempfile
from collections.abc import Sequence

import ray
import torch

from rra_ray.cores import allowed_cores
from rra_ray.errors import UserError
from rra_ray.experimental import experiments_environment
from rra_ray.search import fork_server
from rra_ray.search.environment import ONE_THREAD
from rra_ray.search.placement import Node
from rra_ray.search.ray_private.core import autoscaler_node_groups, lean_node

_MAX_NODES_PER_GROUP = 1000
# Without a dashboard nobody reads these, and they add to the cost of every call.
_NO_TELEMETRY = {
    "enable_metrics_collection": False,
    "event_stats": False,
    "task_events_report_interval_ms": 0,
}
_NO_SPARE_WORKERS = {"enable_worker_prestart": False, "prestart_worker_first_driver": False}


def this_machine() -> Node:
    # Ray would count GPUs that a CPU build of torch cannot use.
    return Node(allowed_cores(), torch.cuda.device_count())


def connect(address: str | None, modules: Sequence[str]) -> None:
    runtime_env = {"py_modules": list(modules)} if modules else {}
    if address is None:
        machine, launcher = this_machine(), fork_server.launcher()
        with lean_node(launcher):
            ray.init(
                address="local",
                include_dashboard=False,
                num_cpus=int(machine.cpus),
                num_gpus=int(machine.gpus),
                runtime_env=runtime_env,
                # A fork is there at once, so none need be started in advance.
                _system_config=_NO_TELEMETRY | (_NO_SPARE_WORKERS if launcher else {}),
                # Ray opens its folder to all users, so that folder lies inside our private one.
                _temp_dir=f"{tempfile.gettempdir()}/r",
            )
        return
    try:
        variables = ONE_THREAD | experiments_environment()
        ray.init(address=address, runtime_env={**runtime_env, "env_vars": variables})
    except (ConnectionError, ValueError, ray.exceptions.RayError) as error:
        raise UserError(f"Cannot join the Ray cluster at {address}: {error}") from None


def live_nodes() -> list[Node]:
    return [_node(node["Resources"]) for node in ray.nodes() if node["Alive"]]


def nodes() -> list[Node]:
    return possible_nodes(live_nodes())


def possible_nodes(live: list[Node]) -> list[Node]:
    """The machines there are, or those that an autoscaler may start if that is more."""
    possible = [
        _node(dict(group.resources))
        for group in autoscaler_node_groups()
        for _ in range(group.max_count if group.max_count >= 0 else _MAX_NODES_PER_GROUP)
    ]
    return max(live, possible, key=len)


def _node(resources: dict[str, float]) -> Node:
    return Node(resources.get("CPU", 0), resources.get("GPU", 0))
