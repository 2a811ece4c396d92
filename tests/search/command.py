"""Runs `rra-ray` as a user would, and watches what it starts."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

import psutil

HERE = Path(__file__).parent
NANO = HERE / "nano.yaml"


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return found


def marked_processes(mark):
    """Everything that inherited the mark, even if it has left its parent."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("RRA_TEST_MARK") == mark:
                found.append(process)
    return found


def titled(processes, title):
    found = []
    for process in processes:
        with suppress(psutil.Error):
            if title in " ".join(process.cmdline()):
                found.append(process)
    return found


class Command:
    def __init__(self, *arguments, prefix=(), env=None, cwd=None):
        self.mark = uuid.uuid4().hex
        self._scratch = tempfile.TemporaryDirectory(dir="/tmp")
        self.temporary = Path(self._scratch.name) / "t"
        self.temporary.mkdir()
        self._output = Path(self._scratch.name) / "output"
        # Ray writes process titles over the start of the environment unless told not to.
        own = {"RRA_TEST_MARK": self.mark, "SPT_NOENV": "1", "TMPDIR": str(self.temporary)}
        with self._output.open("w") as output:
            self.process = subprocess.Popen(
                [*prefix, Path(sys.executable).with_name("rra-ray"), *map(str, arguments)],
                env=os.environ | own | (env or {}),
                cwd=cwd,
                stdout=output,
                stderr=output,
                # A shell that runs the tests in the background makes them ignore Ctrl-C.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )

    @property
    def output(self):
        return self._output.read_text()

    @property
    def running(self):
        return self.process.poll() is None

    def processes(self):
        return marked_processes(self.mark)

    def finish(self, expected=0, seconds=300):
        try:
            code = self.process.wait(seconds)
        finally:
            self.process.kill()
        assert code == expected, self.output
        return self

    def assert_gone(self):
        wait_until(lambda: not self.processes() and not any(self.temporary.iterdir()), 20)


def recorded_epochs(study):
    counts = []
    for file in Path(study).glob("trials/*/*/run.json"):
        counts.append(len(json.loads(file.read_text())["epochs"]))
    return sum(counts)
