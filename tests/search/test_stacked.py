"""Trials that share a worker: who goes where, and one whole search."""

from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

from rra_ray import Study
from rra_ray.config.space_file import load_space
from rra_ray.data.folds import FoldPlan, StayIndex
from rra_ray.search import driver, stacked_workers
from rra_ray.search.placement import Node, Placement, place_trials, spread
from rra_ray.search.stacked_workers import StackedWorkers
from rra_ray.training.job import Job, RunFolder
from rra_ray.training.worker import lone_worker
from tests.search.command import NANO, Command
from tests.search.oracle import assert_complete, assert_pruned_in_order


def test_a_stacked_worker_has_a_whole_gpu():
    nodes = [Node(cpus=4, gpus=2)]
    shared = spread(place_trials(nodes, 1, 2, stacked=8), nodes, runs=60)
    assert shared.describe(nodes) == "16 at a time, 8 stacked on one GPU"
    assert spread(place_trials(nodes, 1, 2, stacked=1), nodes, runs=60) == Placement(1, 0.5, 1)


@pytest.mark.parametrize(("kind", "stacked"), [("tandem", 8), ("logistic", 8), ("lstm", 1)])
def test_one_network_that_cannot_be_stacked_keeps_the_trials_apart(kind, stacked):
    space = load_space(NANO, {"variants.other": {"model.kind": kind}}).space
    assert driver._stacked(SimpleNamespace(space=space, stacked_trials=8)) == stacked
    assert driver._stacked(SimpleNamespace(space=space, stacked_trials=0)) == 0


@pytest.fixture
def workers(monkeypatch):
    monkeypatch.setattr(stacked_workers, "ray", Mock(kill=lambda actor: actor.killed()))
    monkeypatch.setattr(StackedWorkers, "_start", lambda _: Mock())
    return StackedWorkers(Placement(1, 1, stacked=3), None)


def test_trials_spread_over_the_workers_and_an_idle_one_leaves(workers):
    assert workers.slots(2) == 6
    a, b, c = (workers.lease(trial, f"folder {trial}", 2) for trial in "abc")
    assert a is c and a is not b
    workers.release("a", failed=False, keep=0)
    workers.release("b", failed=False, keep=0)
    a.release.remote.assert_called_once_with("folder a")
    assert b.killed.called and not a.killed.called


def test_a_failed_worker_is_replaced_by_one_that_takes_trials_gradually(workers):
    (lost,) = {workers.lease(trial, None, 1) for trial in "abc"}
    workers.release("a", failed=True, keep=1)
    assert lost.killed.called and workers.slots(1) == 1
    new = workers.lease("a again", None, 1)
    workers.release("b", failed=True, keep=1)
    assert new is not lost and not new.killed.called
    for room in (2, 3, 3):
        workers.progressed("a again")
        assert workers.slots(1) == room


@pytest.mark.ray
@pytest.mark.parametrize("gpus", ["", pytest.param("0", marks=pytest.mark.gpu)])
def test_a_stacked_search_gives_the_risks_of_separate_models(gpus, simulated, tmp_path):
    options = ["--data", simulated.path, "--out", tmp_path / "study", "--stacked-trials", 2]
    for setting in (
        "refit=false",
        "trials=2",
        "folds=2",
        "train.max_epochs=3",
        "train.precision=fp32",
    ):
        options += ["--set", setting]
    done = Command("tune", NANO, *options, env={"CUDA_VISIBLE_DEVICES": gpus}).finish()
    done.assert_gone()
    assert "2 stacked on one" in done.output
    assert_complete(study := Study(tmp_path / "study"), simulated)
    assert_pruned_in_order(study)
    stays, plan = simulated.read("development"), FoldPlan(study.space.folds, study.space.seed)
    worker = lone_worker(stays, StayIndex(stays), gpu=False)
    for run in study.runs.values():
        apart = RunFolder(tmp_path / run.key)
        job = Job(study.settings(run), simulated.manifest.columns, run.seed, plan, apart)
        worker.reach(job, len(run.epochs))
        risks = [
            pd.read_parquet(f.predictions("validation")).risk for f in (study.folder(run), apart)
        ]
        np.testing.assert_allclose(*risks, atol=1e-2 if gpus else 1e-3)
