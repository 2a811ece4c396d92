"""A real multi-node Ray cluster in network namespaces of its own, with no route out.

Each worker hides the testbed's folder under a private tmpfs, so the nodes share no disk.
"""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

from rra_ray.search.environment import driver_environment
from tests.search import seaweed
from tests.search.command import Command, marked_processes, wait_until

HEAD = "10.77.0.1"
_IDLE = """
import ray, time
ray.init(address="auto", logging_level="ERROR")
def busy():
    held = {k: v for k, v in ray.cluster_resources().items() if k == "CPU" or "group" in k}
    actors = [a for a in ray._private.state.actors().values() if a["State"] != "DEAD"]
    free = ray.available_resources()
    return [k for k, v in held.items() if free.get(k) != v or k != "CPU"] + [
        a["ActorClassName"] for a in actors if a["NumRestarts"] >= 0 and not a["IsDetached"]
    ]
deadline = time.time() + 30
while busy() and time.time() < deadline:
    time.sleep(0.2)
print(busy())
"""


def available():
    if not (seaweed.AVAILABLE and shutil.which("ip") and shutil.which("unshare")):
        return False
    return (
        subprocess.run(["unshare", "--net", "--mount", "true"], capture_output=True).returncode == 0
    )


class Testbed:
    __test__ = False

    def __init__(self):
        self._id = secrets.token_hex(3)
        self.folder = Path(tempfile.mkdtemp(dir="/tmp"))
        self._nodes = {}
        self._joined = 0
        self.s3 = None

    def __enter__(self):
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def _start(self):
        self._add_namespace(0)
        self._ip(0, "link add eth0 type bridge")
        self._ip(0, f"addr add {HEAD}/24 dev eth0")
        self._ip(0, "link set eth0 up")
        (self.folder / "s3").mkdir()
        subprocess.run(
            ["mount", "-t", "tmpfs", "-o", "size=2g", "none", self.folder / "s3"], check=True
        )
        self.s3 = seaweed.Seaweed(self.folder / "s3", HEAD, self._inside(0))
        quiet = driver_environment(self.folder, embedded=True)
        self.env = self.s3.env | {
            name: quiet[name]
            for name in quiet
            if name.startswith(("RAY_AUTH", "RAY_USAGE")) or name in ("HOME", "RAY_TMPDIR")
        }
        self.env |= {"GLOO_SOCKET_IFNAME": "eth0", "RAY_ADDRESS": "", "CUDA_VISIBLE_DEVICES": ""}
        self.env |= {
            "RAY_health_check_period_ms": "1000",
            "RAY_health_check_failure_threshold": "3",
        }
        self.env["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "1"  # Real addresses, not loopback.
        self._start_ray(0, "--head", "--num-cpus=0", "--include-dashboard=false")

    def __exit__(self, *_):
        for node in list(self._nodes):
            self.lose(node)
        if self.s3:
            self.s3.stop()
        subprocess.run(["umount", "--lazy", self.folder / "s3"])
        shutil.rmtree(self.folder, ignore_errors=True)

    def add_worker(self, *options):
        node = self._joined = self._joined + 1
        self._add_namespace(node)
        self._ip(0, f"link add v{node} type veth peer name eth0 netns {self._name(node)}")
        self._ip(0, f"link set v{node} master eth0 up")
        self._ip(node, f"addr add 10.77.0.{node + 1}/24 dev eth0")
        self._ip(node, "link set eth0 up")
        self._start_ray(node, f"--address={HEAD}:6379", "--num-cpus=1", *options)
        return node

    @property
    def workers(self):
        return [node for node in self._nodes if node]

    def processes(self, node=None):
        nodes = self.workers if node is None else [node]
        return [process for own in nodes for process in marked_processes(self._name(own))]

    def lose(self, node):
        while processes := self.processes(node):
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        if started := self._nodes.pop(node):
            started.wait()
        subprocess.run(["ip", "netns", "delete", self._name(node)], check=True)

    def command(self, *arguments, env=None):
        return Command(*arguments, prefix=self._inside(0), env=self.env | (env or {}))

    def python(self, code):
        command = [*self._inside(0), sys.executable, "-c", code]
        return subprocess.check_output(command, env=os.environ | self.env, text=True).strip()

    def assert_idle(self):
        assert self.python(_IDLE) == "[]"

    def fetch(self, url):
        """A local copy of a folder in the bucket, which only the namespaces can reach."""
        copy = Path(tempfile.mkdtemp(dir=self.folder))
        self.python(
            "from pathlib import Path; from rra_ray.storage import *\n"
            f"for file in files_under(locate({url!r})):\n"
            f"    write_atomically(Path({str(copy)!r} + str(file)[{len(url)}:]), file.read_bytes())"
        )
        return copy

    def _name(self, node):
        return f"rra-{self._id}-{node}"

    def _inside(self, node):
        return ["ip", "netns", "exec", self._name(node)]

    def _ip(self, node, words):
        subprocess.run(["ip", "-n", self._name(node), *words.split()], check=True)

    def _add_namespace(self, node):
        subprocess.run(["ip", "netns", "add", self._name(node)], check=True)
        self._nodes[node] = None
        self._ip(node, "link set lo up")

    def _start_ray(self, node, *options):
        # `ip netns exec` gives the node a mount namespace of its own.
        hide = 'mount -t tmpfs none "$HOME" && echo {} > "$HOME/ray_bootstrap_config.yaml" && '
        command = [*self._inside(node), "sh", "-c", f'{hide if node else ""}exec "$@"', "sh"]
        command += [Path(sys.executable).with_name("ray"), "start", "--block", *options]
        command += [f"--node-ip-address=10.77.0.{node + 1}", "--object-store-memory=500000000"]
        own = {"RRA_TEST_MARK": self._name(node), "SPT_NOENV": "1", "PYTHONUNBUFFERED": "1"}
        with (self.folder / f"{node}.log").open("w") as log:
            self._nodes[node] = subprocess.Popen(
                command, env=os.environ | self.env | own, stdout=log, stderr=log, cwd="/"
            )
        said = Path(log.name).read_text
        wait_until(lambda: "Ray runtime started" in said() or self._nodes[node].poll() is not None)
        assert self._nodes[node].poll() is None, said()
