"""What must still hold of Ray's insides before another release of it is allowed."""

import inspect
import pkgutil
import re
from pathlib import Path

import pytest
import ray

from rra_ray.search import environment

SEARCH = Path(environment.__file__).parent
MOVED = f"Ray {ray.__version__} has moved or changed {{}}; mend rra_ray/search/{{}}."


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("ray._private.state:state.get_cluster_config", ""),
        ("ray._private.node:Node.start_monitor", "self"),
        ("ray._private.node:Node.start_api_server", "self"),
        ("ray._private.node:Node.start_raylet", "self"),
        ("ray._private.utils:update_envs", "env_vars"),
        ("ray._private.runtime_env.context:RuntimeEnvContext.deserialize", "json_string"),
        ("ray._private.workers.setup_worker:parser.parse_known_args", "args"),
        ("ray.tune.experiment:Trial.set_ray_actor", "self ray_actor"),
        ("ray.train.torch:TorchTrainer._create_default_callbacks", "self"),
        ("ray.train.torch:TorchConfig.backend_cls.fget", "self"),
        ("ray.train.torch.config:_TorchBackend.on_start", "self worker_group backend_config"),
        ("ray.train.torch.config:_setup_torch_process_group", "backend world_rank world_size init"),
        ("ray.train.v2._internal.execution.worker_group:WorkerGroup.execute_single_async", "self"),
        ("ray.train.v2._internal.callbacks.datasets:DatasetsCallback", ""),
        (
            "ray.train.v2._internal.callbacks.placement_group_callback"
            ":PlacementGroupCleanerCallback",
            "",
        ),
    ],
)
def test_each_private_name_is_where_it_was(name, parameters):
    try:
        found = " ".join(inspect.signature(pkgutil.resolve_name(name)).parameters)
    except (ImportError, AttributeError):
        pytest.fail(MOVED.format(name, "ray_private"))
    assert found.startswith(parameters), MOVED.format(name, "ray_private")


def test_ray_still_knows_each_variable_that_is_set_for_it_and_its_head_resource():
    source = b"".join(file.read_bytes() for file in Path(ray.__file__).parent.rglob("*.py"))
    names = set(re.findall(r'"((?:RAY|TUNE)_[A-Z_]+)"', (SEARCH / "environment.py").read_text()))
    assert "RAY_ENABLE_UV_RUN_RUNTIME_ENV" in names
    for name in (*names, "ray_bootstrap_config.yaml"):
        assert name.encode() in source, MOVED.format(name, "environment.py")
    assert b"__internal_head__" in source, MOVED.format("its head's resource", "ray_private")


def test_no_other_module_imports_a_private_name():
    private = re.compile(
        r"\bray(\.\w+)*\._[^_]|^from ray\b.* import .*\b_|__internal", re.MULTILINE
    )
    users = (file for file in SEARCH.parent.rglob("*.py") if private.search(file.read_text()))
    assert {file.parent for file in users} == {SEARCH / "ray_private"}
