"""Searches on a real S3 server, and on a disk that fills up."""

import subprocess

import pandas as pd
import pytest

from rra_ray import Study
from tests.search import seaweed, testbed
from tests.search.command import NANO, Command, wait_until
from tests.search.oracle import assert_complete, assert_equals_unbroken_runs


@pytest.mark.skipif(not seaweed.AVAILABLE, reason="needs SeaweedFS (weed) on PATH")
def test_every_command_works_on_s3(tmp_path):
    server = seaweed.Seaweed(tmp_path / "s3")
    env = server.env | {"RRA_DATA": "s3://icu/my data", "RRA_RUNS": "s3://icu/runs"}

    def run(*arguments, expected=0):
        return Command(*arguments, env=env, cwd=tmp_path).finish(expected).output

    try:
        prepare = ["prepare", "simulated", "--stays", 300, "--hours", 12, "--out", env["RRA_DATA"]]
        run(*prepare)
        assert "not empty" in run(*prepare, expected=1)
        search = Command("tune", NANO, env=env)
        wait_until(lambda: "Starting Ray" in search.output or not search.running)
        assert "Another rra-ray command" in run("tune", NANO, expected=1)
        study = search.finish().output.split("--logdir ")[1].split()[0]
        assert study.startswith("s3://icu/runs/nano-")
        run("evaluate", study)
        run("predict", study, env["RRA_DATA"], "--out", "risks.csv")
        assert len(pd.read_csv(tmp_path / "risks.csv")) == 300
    finally:
        server.stop()


@pytest.mark.skipif(not testbed.available(), reason="needs root to mount a small disk")
def test_a_full_disk_stops_the_search_and_more_room_resumes_it(simulated, tmp_path):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=400k", "none", tmp_path], check=True)
    try:
        arguments = ["tune", NANO, "--data", simulated.path, "--out", tmp_path / "study"]
        env = {"CUDA_VISIBLE_DEVICES": ""}
        output = Command(*arguments, env=env).finish(1).output
        assert "No space left on device" in output and "Traceback" not in output
        subprocess.run(["mount", "-o", "remount,size=64m", tmp_path], check=True)
        Command(*arguments, env=env).finish()
        assert_complete(Study(tmp_path / "study"), simulated)
        assert_equals_unbroken_runs(Study(tmp_path / "study"), simulated)
    finally:
        subprocess.run(["umount", tmp_path], check=True)
