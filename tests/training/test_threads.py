"""Folds side by side."""

import pickle
import sys
import tempfile
import threading

import pytest
import torch

from rra_ray.config.kinds import KINDS
from rra_ray.data.folds import StayIndex
from rra_ray.search import free_cores
from rra_ray.training.network import FoldNetwork
from rra_ray.training.threads import side_by_side, take_turns, using_cores
from rra_ray.training.worker import lone_worker
from tests.models.zoo import job_for


@pytest.fixture(scope="module")
def worker(simulated):
    stays = simulated.read("development")
    return lone_worker(stays, StayIndex(stays), gpu=False)


@pytest.mark.parametrize("name", [*KINDS, "mixed", "svm-l1-windows", "own-parts"])
def test_cores_change_no_bit_of_a_trial(name, worker, simulated, tmp_path):
    model, results = {"dropout": 0.2, "filter_dropout": 0.2}, []
    for place, cores_by_epoch in enumerate([(1, 1), (2, 4)]):
        job = job_for(name, simulated, tmp_path / str(place), model=model, folds=3, max_epochs=2)
        epochs = [worker.reach(job, *own).folds for own in enumerate(cores_by_epoch, start=1)]
        files = [job.folder.predictions("validation"), *map(job.folder.weights, range(3))]
        results.append((epochs, [file.read_bytes() for file in files]))
    assert results[0] == results[1]


@pytest.mark.parametrize(("name", "threads"), [("smtaformer", 2), ("own-parts", 1)])
def test_only_built_in_networks_step_at_once(
    name, threads, worker, simulated, tmp_path, monkeypatch
):
    meeting, seen, step = threading.Barrier(threads, timeout=30), set(), FoldNetwork.step

    def watched(*arguments):
        if threading.get_ident() not in seen:
            seen.add(threading.get_ident())
            meeting.wait()
        step(*arguments)

    monkeypatch.setattr(FoldNetwork, "step", watched)
    worker.reach(job_for(name, simulated, tmp_path, folds=3), 1, cores=2)
    assert len(seen) == threads


def test_on_one_core_tasks_take_turns_in_order():
    order = []
    take_turns((order.append(name) for name in own) for own in ("aaa", "b", "cc"))
    assert "".join(order) == "abcaca"


def test_a_failure_on_any_thread_stops_the_other_tasks():
    meeting, caller = threading.Barrier(2, timeout=30), threading.get_ident()

    def task(caller_fails):
        meeting.wait()
        if (threading.get_ident() == caller) == caller_fails:
            sys.exit("broken")
        while True:
            yield

    for caller_fails in (True, False):
        with using_cores(2), pytest.raises(SystemExit, match="broken"):
            take_turns([task(caller_fails), task(caller_fails)])


def test_every_thread_treats_denormals_as_the_caller_does():
    meeting = threading.Barrier(2, timeout=30)

    def halved(_):
        meeting.wait()
        return (torch.tensor(2.0**-126) / 2).item() > 0

    for flush in (True, False, True):
        torch.set_flush_denormal(flush)
        with using_cores(2):
            assert side_by_side(halved, [0, 1]) == [not flush] * 2


def test_trials_under_way_are_offered_no_more_cores_than_there_are(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(free_cores, "allowed_cores", lambda: 5)
    driver = free_cores.FreeCores()
    trial = pickle.loads(pickle.dumps(driver))
    for runs, share in [(60, 1), (5, 1), (3, 1), (2, 2), (1, 5), (0, 5), (4, 1)]:
        driver.divide(runs)
        assert trial.share() == share
