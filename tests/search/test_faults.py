"""A model that exits, hangs, fails for a moment or runs out of memory."""

import errno
import subprocess
import sys
from random import Random
from types import SimpleNamespace

import pytest
import torch
from click.testing import CliRunner

from rra_ray import Study, UserError, tune
from rra_ray.cli import main
from rra_ray.commands.progress import Narrator
from rra_ray.search.messages import TrainToEpoch
from rra_ray.study.progress import Status
from rra_ray.study.run import Run
from rra_ray.study.run_store import RunStore
from rra_ray.study.schedule import RETRIES, RetryQueue
from rra_ray.training import watchdog
from rra_ray.training.faults import WorkerFault, describe_failure
from rra_ray.training.job import TrialFailed
from tests.search.command import NANO, Command
from tests.search.faulty import FAULTS
from tests.search.test_schedule import result, schedule_of, turns

DIED = "ray.exceptions.ActorDiedError: The actor died unexpectedly before finishing this task."


def run_command(folder, fault):
    (folder / "study.yaml").touch()
    return TrainToEpoch(folder, None, 1).run_on(SimpleNamespace(reach=lambda *_: fault()))


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("exit", "calls sys.exit(0), and must not"),
        ("refusal", "Not just now."),
        ("file", "FileNotFoundError"),
        ("memory", "It ran out of memory. Give it more memory, or run fewer trials"),
        ("torch memory", "It ran out of memory. Give it more memory, or run fewer trials"),
    ],
)
def test_a_fault_is_raised_for_a_retry_and_found_again_in_rays_account(fault, words, tmp_path):
    with pytest.raises(WorkerFault) as raised:
        run_command(tmp_path, FAULTS[fault])
    other_rank = "WorkerFault: RuntimeError: Connection closed by peer"
    details = f"Traceback:\n  ...\n{raised.exconly()}\n{other_rank}\nTraining failed."
    found = describe_failure(details, 1, None)
    assert words in found and "\n" not in found
    assert ("faulty.py, line" in found) == ("memory" not in fault)


def test_a_full_disk_ends_the_search_at_once(tmp_path):
    def fill():
        raise OSError(errno.ENOSPC, "No space left on device")

    assert "cannot use the study" in str(run_command(tmp_path, fill))


def test_a_module_that_exits_at_import_is_refused_by_its_line(simulated, tmp_path, monkeypatch):
    (tmp_path / "quits.py").write_text("import sys\nsys.exit()\n")
    monkeypatch.chdir(tmp_path)
    overrides = {"variants.dsaf": {"model.kind": "quits:Net"}}
    with pytest.raises(UserError, match=r"calls sys.exit\(None\).*quits.py, line 2"):
        tune(NANO, simulated.path, out=tmp_path / "study", overrides=overrides)


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, time=float, monotonic=lambda: clock.now)
    for module in ("study.schedule", "training.watchdog", "commands.progress"):
        monkeypatch.setattr(f"rra_ray.{module}.time", clock)
    return clock


@pytest.mark.parametrize(("silence", "words"), [(201, "stalled for 201 s"), (199, "of memory")])
def test_a_stall_is_judged_by_the_trials_own_pace(clock, silence, words):
    queue = RetryQueue([run := Run(variant="a", index=0, seed=0)])
    queue.record(queue.start(), result(run).model_copy(update={"training_seconds": 10}), 11)
    clock.now = 49
    assert queue.stalled() is None
    clock.now = 51
    assert queue.stalled() == ("a", 51)
    for _ in range(1 + RETRIES):
        clock.now += silence
        queue.broke_off(run, DIED)
        queue.start()
    assert run.retry and words in run.error


def test_a_stalled_trial_shows_no_time_left(clock):
    narrator = Narrator()
    for clock.now in range(4):
        words = narrator.words(Status("Searching", epochs=clock.now, expected_epochs=5))
    assert words == "about 2 s left"
    words = narrator.words(Status("Searching", epochs=3, expected_epochs=5, stalled=("a", 45)))
    assert words == "a seems to have stalled: no epoch for 45 s"


def test_each_step_puts_the_watchdog_off_and_a_long_epoch_more_so(clock, monkeypatch):
    monkeypatch.setattr(watchdog, "_arm", (bounds := []).append)
    optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)])
    with watchdog.watchdog(60):
        for clock.now in (0.5, 50, 100):
            optimizer.step()
    clock.now = 200
    optimizer.step()
    assert bounds == [60, 60, 100]


HANGS = """
import threading
from types import SimpleNamespace
from rra_ray.config.train import TrialSettings
from rra_ray.training import worker

def hang(store):
    threading.Event().wait()

job, own = SimpleNamespace(settings=TrialSettings()), worker.lone_worker(None, None, gpu=False)
own._run = SimpleNamespace(job=job, last=None, step=hang)
worker.stall_seconds = lambda last: 0.1
own.reach(job, 2)
"""


def test_a_worker_that_hangs_ends_and_says_where():
    ended = subprocess.run([sys.executable, "-c", HANGS], capture_output=True, timeout=120)
    assert ended.returncode == 1 and b"Timeout" in ended.stderr and b"in hang" in ended.stderr


@pytest.mark.parametrize(
    ("end", "words"),
    [
        (lambda own, run: own.record(run, TrialFailed("Diverged"), 1), "No trial finished"),
        (lambda own, run: own.broke_off(run, DIED), "8 of 8 trials broke off"),
        (lambda *_: FAULTS["memory"](), "Ran out of memory"),
        (lambda *_: FAULTS["torch memory"](), "Ran out of memory"),
    ],
)
def test_a_search_that_fails_says_so_plainly(end, words, simulated, tmp_path, monkeypatch):
    def search(request, *_):
        for _, run in turns(schedule := schedule_of(RunStore(Study(request.study))), Random(0)):
            end(schedule, run)

    monkeypatch.setattr("rra_ray.commands.tune.run_driver", search)
    arguments = ["tune", NANO, "--data", simulated.path, "--out", tmp_path / "study"]
    outcome = CliRunner().invoke(main, list(map(str, arguments)))
    assert outcome.exit_code == 1 and words in outcome.output


@pytest.mark.ray
def test_a_passing_fault_on_rank_1_neither_hangs_nor_fails_the_trial(simulated, tmp_path):
    options = f"{{fault: refusal, rank: 1, steps: 8, once: '{tmp_path / 'once'}'}}"
    faulty = (
        f"variants.dsaf={{model.kind: 'faulty:Faulty', model.options: {options}, search: {{}}}}"
    )
    arguments = ["--data", simulated.path, "--out", tmp_path / "study", "--workers-per-trial", 2]
    settings = ["--set", faulty, "--set", "variants.concat=null", "--set", "refit=false"]
    Command("tune", NANO, *arguments, *settings, env={"CUDA_VISIBLE_DEVICES": ""}).finish()
    assert (tmp_path / "once").exists()
    assert list(Study(tmp_path / "study").trials.status) == ["finished"]
