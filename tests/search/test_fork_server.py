"""Starting the driver early and workers by forking, with no Ray running."""

import json
import os
import subprocess
import sys

import psutil
import pytest

from rra_ray.search import fork_launcher, fork_server
from rra_ray.search.driver_session import dismiss_early, session_for, started_early

WORKER = """
import json, os, sys, own
seen = [sys.argv[1:], os.environ["FROM_RAYLET"], os.environ["FROM_JOB"], "colorsys" in sys.modules]
open(sys.argv[1], "w").write(json.dumps([*seen, os.getpgid(0) == os.getpid()]))
"""
DRIVER = """
import os, subprocess, sys
from pathlib import Path
from rra_ray.search import fork_server

fork_server._SHARED, fork_server._SHARED_TORCH, fork_server._WORKERS_TORCH = ("colorsys",), (), ()
fork_server._GPU_DEVICES = ()
fork_server.start(Path("."), [])
launch = [sys.executable, fork_server.launcher(), *sys.argv[1:]]
subprocess.run(launch, env=os.environ | {"FROM_RAYLET": "a"}, check=True, timeout=60)
os.killpg(0, 9)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks its workers")
def test_a_fork_has_the_servers_imports_and_what_ray_gives_a_worker(tmp_path):
    (tmp_path / "modules").mkdir()
    (tmp_path / "modules/own.py").touch()
    (tmp_path / "worker.py").write_text(WORKER)
    context = {"env_vars": {"FROM_JOB": "b", "PYTHONPATH": str(tmp_path / "modules")}}
    arguments = ["-s", "worker.py", "seen", "--port=1", "--language=PYTHON"]
    arguments += [f"--serialized-runtime-env-context={json.dumps(context)}"]
    subprocess.run([sys.executable, "-c", DRIVER, *arguments], cwd=tmp_path, start_new_session=True)
    seen = json.loads((tmp_path / "seen").read_text())
    assert seen == [["seen", "--port=1"], "a", "b", True, True]


def test_beside_a_gpu_workers_are_not_forked_unless_asked_for(tmp_path, monkeypatch):
    monkeypatch.setattr(fork_server, "_GPU_DEVICES", (tmp_path,))
    monkeypatch.delenv("RRA_EXPERIMENTAL", raising=False)
    fork_server.start(tmp_path, [])
    assert fork_server.launcher() is None and not any(tmp_path.iterdir())


def test_what_the_server_imports_beside_a_gpu_loads_no_torch():
    code = (
        "import sys; from rra_ray.search import driver_process, fork_server as server;"
        "server._import(server._SHARED); sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_without_a_server_rays_own_launcher_starts_the_worker(tmp_path):
    (tmp_path / "setup_worker.py").write_text("import sys; print(*sys.argv[1:])")
    command = [sys.executable, fork_launcher.__file__, worker := str(tmp_path / "worker.py"), "-a"]
    env = os.environ | {fork_launcher.SOCKET_VARIABLE: "gone"}
    assert subprocess.check_output(command, env=env, cwd=tmp_path, text=True) == f"{worker} -a\n"


@pytest.mark.parametrize("needed", [True, False])
def test_an_early_driver_serves_only_its_own_kind_of_ray_and_leaves_nothing(needed):
    before = psutil.Process().children()
    with started_early(embedded=False):
        early = session_for(embedded=False)
        assert session_for(embedded=False) is early
        if needed:
            (other := session_for(embedded=True)).close()
            assert other is not early and other.embedded
        else:
            dismiss_early()
        assert psutil.Process().children() == before and not early.private.exists()


def test_closing_again_spares_whatever_has_taken_the_private_folders_name(tmp_path):
    (kept := tmp_path / "kept").touch()
    with started_early(embedded=False):
        (session := session_for(embedded=False)).close()
        session.private.symlink_to(tmp_path)
    session.private.unlink(missing_ok=True)
    assert kept.exists()
