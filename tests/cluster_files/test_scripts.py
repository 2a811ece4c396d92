"""setup.sh and the Slurm job, with stand-ins for pip, Slurm and Ray that log their calls."""

import os
import subprocess
from pathlib import Path

import pytest
from ray.autoscaler._private.util import with_head_node_ip

from tests.cluster_files.files import CLUSTER, ROOT, load, stub, tool
from tests.search.command import wait_until


@pytest.fixture
def home(tmp_path):
    return tmp_path


def environment(home, **more):
    return {"HOME": str(home), "USER": "me", "PATH": f"{home}/bin:/usr/bin:/bin", **more}


def bash(home, script, **more):
    command = ["bash", "-c", script]
    return subprocess.run(
        command, env=environment(home, **more), cwd=home, capture_output=True, text=True, timeout=30
    )


def calls(home):
    return (home / "calls").read_text().splitlines() if (home / "calls").exists() else []


def test_shellcheck():
    scripts = [CLUSTER / "setup.sh", CLUSTER / "slurm.sbatch"]
    check = subprocess.run([tool("shellcheck"), *scripts], capture_output=True, text=True)
    assert check.returncode == 0, check.stdout


class TestSetup:
    @pytest.fixture(autouse=True)
    def node(self, home):
        source = home / ".rra-ray/source"
        for folder in ("cluster", "rra_ray", "search_spaces"):
            (source / folder).mkdir(parents=True)
        for file in ("cluster/setup.sh", "pyproject.toml", "search_spaces/fusion.yaml"):
            (source / file).write_bytes((ROOT / file).read_bytes())
        (home / "Python.h").touch()
        stub(home / "bin/gcc", "")
        stub(
            home / "bin/python3",
            """case $2 in
                 *version_info*) exit "${OLD_PYTHON:-0}" ;;
                 *sysconfig*) echo ~ ;;
                 venv) mkdir -p "$3/bin" && cp "$0" "$3/bin/python" ;;
                 pip) if [[ $3 == list ]]; then echo "numpy==${NUMPY:-2.0}"; exit; fi
                      echo "$*" >> ~/calls; exit "${PIP_FAILS:-0}" ;;
               esac""",
        )

    def install(self, home, file="gpu.yaml", place="ours", worker=False, **more):
        commands = load(file)["setup_commands"]
        commands = with_head_node_ip(commands, "10.0.0.1") if worker else commands
        command = "\n".join(["set -e", *commands])
        return bash(home, command.replace("CHANGE-ME", place), **more)

    @pytest.mark.parametrize(
        ("file", "root"), [("gpu.yaml", "s3://ours"), ("on-premises.yaml", "/ours")]
    )
    def test_a_login_is_ready_for_the_bare_command(self, home, file, root):
        assert self.install(home, file).returncode == 0
        login = bash(home, "source ~/.bashrc; test -f search_spaces/fusion.yaml && env")
        settings = dict(line.split("=", 1) for line in login.stdout.splitlines())
        assert settings["PATH"].startswith(f"{home}/.rra-ray/venv/bin:")
        assert settings["RRA_DATA"] == f"{root}/datasets/main"
        assert settings["RRA_RUNS"] == f"{root}/runs"
        assert settings["RAY_ADDRESS"] == "auto"
        assert settings["RAY_AUTH_MODE"] == "token"
        assert settings["RAY_USAGE_STATS_ENABLED"] == "0"
        assert settings["RAY_USAGE_STATS_REPORT_URL"] == "off"
        assert (home / "ray_bootstrap_config.yaml").read_text() == "{}\n"
        assert "torch==2.13.0" in calls(home)[0]

    def test_it_installs_again_only_after_a_failure_or_a_change(self, home):
        (home / "ray_bootstrap_config.yaml").write_text("from ray up")
        assert self.install(home, PIP_FAILS="1").returncode == 1
        self.install(home)
        self.install(home)
        assert len(calls(home)) == 2
        (home / ".rra-ray/source/rra_ray/new.py").touch()
        self.install(home)
        assert len(calls(home)) == 3
        assert (home / ".bashrc").read_text().count("source") == 1
        assert (home / "ray_bootstrap_config.yaml").read_text() == "from ray up"

    def test_it_refuses_before_installing(self, home):
        assert "still says CHANGE-ME" in self.install(home, place="CHANGE-ME").stderr
        assert "3.11 to 3.14" in self.install(home, OLD_PYTHON="1").stderr
        assert calls(home) == []

    def test_it_says_what_the_fast_path_lacks(self, home):
        assert self.install(home).stderr == ""
        (home / "Python.h").unlink()
        done = self.install(home)
        assert done.returncode == 0 and "python3-dev" in done.stderr

    @pytest.mark.parametrize("file", ["gpu.yaml", "on-premises.yaml"])
    def test_a_worker_installs_the_head_s_versions(self, home, file):
        (synced,) = load(file)["cluster_synced_files"]
        versions = Path(synced.replace("~", str(home)))
        self.install(home, file)
        self.install(home, file, worker=True)
        (of_head,) = calls(home)
        assert "--constraint" not in of_head
        self.install(home, file, worker=True, NUMPY="2.1")
        assert f" --constraint {versions} " in calls(home)[1]
        assert versions.read_text() == "numpy==2.0\n"

    @pytest.mark.parametrize(("file", "left"), [("gpu.yaml", ""), ("on-premises.yaml", "/cuda")])
    def test_only_the_aws_image_s_libraries_are_set_aside(self, home, file, left):
        self.install(home, file)
        login = bash(home, "source ~/.bashrc; echo $LD_LIBRARY_PATH", LD_LIBRARY_PATH="/cuda")
        assert login.stdout == f"{left}\n"


class TestSlurm:
    @pytest.fixture(autouse=True)
    def job(self, home):
        (home / ".rra-ray").mkdir()
        (home / ".rra-ray/env").write_text("export RRA_DATA=/data RRA_RUNS=/runs")
        stub(
            home / "bin/srun",
            'echo "srun $*" >> ~/calls; while [[ $1 == --* ]]; do shift; done; exec "$@"',
        )
        stub(home / "bin/kill", "exit 127")
        stub(home / "bin/scontrol", 'tr , "\\n" <<< "$3"')
        stub(home / "bin/ray", 'echo "$$ $RAY_AUTH_TOKEN" >> ~/nodes; exec sleep 30')
        stub(
            home / "bin/python",
            """case $2 in
                 *secrets*) echo the-token ;;
                 *get_node_ip*) echo 10.0.0.1 ;;
                 *) until (($(grep -c . ~/nodes) >= ($3 > 1 ? 2 : 1))); do sleep 0.01; done
                    exit "${NO_RAY:-0}" ;;
               esac""",
        )
        (home / "nodes").touch()
        stub(
            home / "bin/rra-ray",
            'echo "$* $RAY_ADDRESS $RAY_AUTH_TOKEN $(stat -c %a "$RAY_TMPDIR")" > ~/.tune\n'
            "mv ~/.tune ~/tune; exec ${TUNE:-true}",
        )
        self.id = f"test-{os.getpid()}"
        self.slurm = {
            "SLURM_JOB_ID": self.id,
            "SLURM_JOB_NUM_NODES": "3",
            "SLURM_JOB_NODELIST": "first,second,third",
            "SLURM_CPUS_PER_TASK": "16",
            "SLURMD_NODENAME": "first",
        }

    def run(self, home, arguments="", **more):
        return bash(home, f"bash {CLUSTER}/slurm.sbatch {arguments}", **self.slurm | more)

    def assert_nothing_is_left(self, home):
        assert not Path(f"/tmp/rra-ray-{self.id}").exists()
        for node in (home / "nodes").read_text().splitlines():
            with pytest.raises(ProcessLookupError):
                os.kill(int(node.split()[0]), 0)

    def test_the_search_runs_on_all_nodes_with_a_token_off_the_command_line(self, home):
        assert self.run(home, "table2 --set trials=2").returncode == 0
        tune = (home / "tune").read_text()
        assert tune == "tune table2 --set trials=2 10.0.0.1:6379 the-token 700\n"
        head, workers = (call for call in calls(home) if "ray start" in call)
        assert "--nodelist=first" in head and "--head" in head
        assert "--nodes=2" in workers and "--exclude=first" in workers
        assert "--address=10.0.0.1:6379" in workers
        assert (home / "nodes").read_text().count("the-token") == 2
        assert sum("rm -rf" in call for call in calls(home)) == 3
        assert "the-token" not in "".join(calls(home))
        self.assert_nothing_is_left(home)

    def test_one_node_needs_no_workers_and_a_failed_search_fails_the_job(self, home):
        assert self.run(home, SLURM_JOB_NUM_NODES="1", TUNE="false").returncode == 1
        assert (home / "tune").read_text().startswith("tune search_spaces/fusion.yaml")
        assert sum("ray start" in call for call in calls(home)) == 1
        self.assert_nothing_is_left(home)

    def test_no_search_starts_without_ray(self, home):
        job = self.run(home, NO_RAY="124")
        assert job.returncode == 1 and "did not come up" in job.stderr
        assert not (home / "tune").exists()
        self.assert_nothing_is_left(home)

    def test_no_node_starts_without_data(self, home):
        (home / ".rra-ray/env").write_text("")
        assert "RRA_DATA" in self.run(home).stderr
        assert calls(home) == []

    def test_the_time_limit_s_warning_cleans_up(self, home):
        settings = environment(home, **self.slurm, TUNE="sleep 30")
        with subprocess.Popen(["bash", CLUSTER / "slurm.sbatch"], env=settings) as job:
            wait_until(lambda: (home / "tune").exists() or job.poll() is not None)
            job.terminate()
            assert job.wait(10) == 143
        self.assert_nothing_is_left(home)
