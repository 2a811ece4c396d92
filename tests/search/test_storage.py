"""Searches on a real S3 server, and on a disk that fills up."""

import json
import socket
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pandas as pd
import pytest

from rra_ray import Study
from rra_ray.bucket import BucketPath, _filesystem
from rra_ray.storage import write_atomically
from rra_ray.study.events import events_folder, write_events
from rra_ray.study.layout import Layout
from tests.cluster_files.files import CLUSTER, ROOT
from tests.search import seaweed, testbed
from tests.search.command import NANO, Command, wait_until
from tests.search.oracle import assert_complete, assert_equals_unbroken_runs

needs_s3 = pytest.mark.skipif(not seaweed.AVAILABLE, reason="needs SeaweedFS (weed) on PATH")


@needs_s3
@pytest.mark.ray
def test_every_command_works_on_s3(tmp_path):
    server = seaweed.Seaweed(tmp_path / "s3")
    env = server.env | {"RRA_DATA": "s3://icu/my data", "RRA_RUNS": "s3://icu/runs"}

    def run(*arguments, expected=0):
        return Command(*arguments, env=env, cwd=tmp_path).finish(expected).output

    try:
        prepare = ["prepare", "simulated", "--stays", 300, "--hours", 12, "--out", env["RRA_DATA"]]
        run(*prepare)
        assert "not empty" in run(*prepare, expected=1)
        search = Command("tune", NANO, "--set", "refit=false", env=env)
        wait_until(lambda: "Starting Ray" in search.output or not search.running)
        assert "Another rra-ray command" in run("tune", NANO, "--set", "refit=false", expected=1)
        study = search.finish().output.split("--logdir ")[1].split()[0]
        assert study.startswith("s3://icu/runs/nano-")
        run("evaluate", study)
        run("predict", study, env["RRA_DATA"], "--out", "risks.csv")
        assert len(pd.read_csv(tmp_path / "risks.csv")) == 300
    finally:
        server.stop()


@contextmanager
def tensorboard(*command):
    """Gives a function that asks the server for a run's `best/auc` by epoch."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def curve(run):
        assert process.poll() is None
        query = urlencode({"run": run, "tag": "best/auc"})
        url = f"http://127.0.0.1:{port}/data/plugin/scalars/scalars?{query}"
        try:
            with build_opener(ProxyHandler({})).open(url, timeout=10) as answer:
                return [(epoch, value) for _, epoch, value in json.load(answer)]
        except OSError:
            return []

    options = ["--host=127.0.0.1", f"--port={port}", "--reload_interval=1"]
    with subprocess.Popen([sys.executable, *command, *options]) as process:
        try:
            yield curve
        finally:
            process.terminate()


class TestTensorBoard:
    """Replays a stored trial's epochs, so that its files merge while they are being read."""

    @pytest.fixture
    def server(self, tmp_path, monkeypatch):
        if not seaweed.AVAILABLE:
            pytest.skip("needs SeaweedFS (weed) on PATH")
        server = seaweed.Seaweed(tmp_path / "s3")
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        _filesystem.cache_clear()
        yield server
        _filesystem.cache_clear()
        server.stop()

    @pytest.fixture(autouse=True)
    def stored(self):
        self.study = Study(ROOT / "tests/stored/version-1/study")
        self.run = self.study.runs["network-000/seed-0"]
        self.curve = [(epoch.epoch, pytest.approx(epoch.score)) for epoch in self.run.epochs]
        self.name = f"study/curves/{events_folder(self.study, self.run).name}"

    @pytest.mark.parametrize("place", [pytest.param("bucket", marks=pytest.mark.s3), "disk"])
    def test_watch_follows_a_trial_to_its_end(self, place, request, tmp_path, monkeypatch):
        runs = tmp_path / "runs"
        if place == "bucket":
            request.getfixturevalue("server")
            runs = BucketPath("s3", "icu/runs")
        self.study.files = Layout(runs / "study")
        write_atomically(self.study.files.predictions, "risks")
        (temporary := tmp_path / "temporary").mkdir()
        monkeypatch.setenv("TMPDIR", str(temporary))
        begun = self.run.model_copy(update={"status": "running", "epochs": self.run.epochs[:1]})
        write_events(self.study, begun)
        with tensorboard(CLUSTER / "watch.py", str(runs)) as curve:
            wait_until(lambda: curve(self.name) == self.curve[:1])
            write_events(self.study, self.run)
            assert len(self.curve) > 1
            wait_until(lambda: curve(self.name) == self.curve, 60)
            assert not list(temporary.rglob("*.parquet"))
        assert not list(temporary.glob("rra-ray-*"))

    @pytest.mark.s3
    def test_tensorboard_itself_reads_a_finished_study(self, server):
        pytest.importorskip("boto3")
        self.study.files = Layout(BucketPath("s3", "icu/runs/study"))
        write_events(self.study, self.run)
        with tensorboard("-m", "tensorboard.main", "--logdir=s3://icu/runs") as curve:
            wait_until(lambda: curve(self.name) == self.curve)


@pytest.mark.skipif(not testbed.available(), reason="needs root to mount a small disk")
@pytest.mark.ray
def test_a_full_disk_stops_the_search_and_more_room_resumes_it(simulated, tmp_path):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=400k", "none", tmp_path], check=True)
    try:
        arguments = ["tune", NANO, "--data", simulated.path, "--out", tmp_path / "study"]
        arguments += ["--set", "refit=false"]
        env = {"CUDA_VISIBLE_DEVICES": ""}
        output = Command(*arguments, env=env).finish(1).output
        assert "No space left on device" in output and "Traceback" not in output
        subprocess.run(["mount", "-o", "remount,size=64m", tmp_path], check=True)
        Command(*arguments, env=env).finish()
        assert_complete(Study(tmp_path / "study"), simulated)
        assert_equals_unbroken_runs(Study(tmp_path / "study"), simulated)
    finally:
        subprocess.run(["umount", tmp_path], check=True)
