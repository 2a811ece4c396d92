"""What a search takes from the machine that it runs on, with no Ray running."""

import os
import subprocess
import sys

import pytest

from rra_ray import cores
from rra_ray.search.environment import driver_environment

UNDER_UV_RUN = """
from ray._private import worker
from ray._private.runtime_env import uv_runtime_env_hook
uv_runtime_env_hook._get_uv_run_cmdline = lambda: ["uv", "run", "rra-ray", "tune"]
print(worker._maybe_modify_runtime_env(None, False))
"""


@pytest.mark.parametrize("embedded", [True, False])
def test_the_working_folder_stays_where_it_is_under_uv_run(embedded, tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_RUNTIME_ENV_HOOK", "ray._private.runtime_env.uv_runtime_env_hook.hook")
    env = driver_environment(tmp_path, embedded=embedded)
    shipped = subprocess.check_output([sys.executable, "-c", UNDER_UV_RUN], env=env, cwd=tmp_path)
    assert shipped.strip() == b"None"


V1 = {"cpu,cpuacct/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("group", "files", "expected"),
    [
        ("0::/", {}, 8),
        ("0::/", {"cpu.max": "max 100000\n"}, 8),
        ("0::/", {"cpu.max": "6400000 100000\n"}, 8),
        ("0::/", {"cpu.max": "250000 100000\n"}, 2),
        ("0::/", {"cpu.max": "50000 100000\n"}, 1),
        ("0::/job/step", {"job/cpu.max": "300000 100000", "job/step/cpu.max": "max 100000"}, 3),
        ("2:cpu,cpuacct:/", V1 | {"cpu,cpuacct/cpu.cfs_quota_us": "-1\n"}, 8),
        # Docker mounts the container's own group as the root.
        ("2:cpu,cpuacct:/docker/1f", V1 | {"cpu,cpuacct/cpu.cfs_quota_us": "400000\n"}, 4),
    ],
)
def test_cores_are_the_least_of_affinity_and_quotas(group, files, expected, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)))
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": f"3:memory:/a:b\n{group}\n"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert cores.allowed_cores(tmp_path) == expected


def test_libraries_get_the_allowed_cores_and_each_worker_one(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(cores, "allowed_cores", lambda: 3)
    cores.limit_threads()
    assert os.environ["OMP_NUM_THREADS"] == "3"
    assert driver_environment(tmp_path, embedded=True)["OMP_NUM_THREADS"] == "1"
