"""What a complete, correct study must hold, worked out without Ray."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from rra_ray.data.folds import FoldPlan, StayIndex
from rra_ray.search.ladders import Ladders
from rra_ray.study.final_model import read_card
from rra_ray.study.plan import next_runs
from rra_ray.study.run import group_trials
from rra_ray.study.verdicts import is_rung
from rra_ray.training.distributed import DistContext
from rra_ray.training.job import Job, RunFolder
from rra_ray.training.worker import Worker
from tests.training.ddp import on_ranks


def assert_complete(study, dataset):
    assert not next_runs(study.space, study.runs)
    assert study.trials.trial.is_unique
    assert not study.folds.duplicated(["trial", "seed", "fold", "split"]).any()
    assert read_card(study).trial == study.winner.first.trial
    stays = sorted(dataset.read("development")["stay_id"].to_pylist())
    validation = study.predictions.query("split == 'validation'")
    for trial in study.trials.query("status != 'failed'").itertuples():
        own = validation[validation.trial == trial.trial]
        assert all(sorted(rows.stay_id) == stays for _, rows in own.groupby("seed"))
        aucs = [roc_auc_score(rows.label, rows.risk) for _, rows in own.groupby(["seed", "fold"])]
        assert len(aucs) >= study.space.folds
        assert trial.auc == pytest.approx(np.mean(aucs))
        folds = study.folds.query("split == 'validation'")
        assert list(folds[folds.trial == trial.trial].auc) == pytest.approx(aucs)
    for run in study.runs.values():
        assert [epoch.epoch for epoch in run.epochs] == list(range(1, len(run.epochs) + 1))
        assert not study.folder(run).checkpoint.exists()


def assert_went_on_from(before, now):
    """No epoch is lost or done again, but for those that ran ahead of a pruning."""
    back = now.status == "pruned" and len(now.epochs) in before.pending_rungs
    assert now.epochs[: len(before.epochs)] == before.epochs[: len(now.epochs) if back else None]


def assert_pruned_in_order(study):
    """Each verdict is the one that a single worker gives, taking one trial after another."""
    asha, searched = study.space.asha, [t.first for t in group_trials(study.runs.values()).values()]
    for place, run in enumerate(searched):
        earlier = [other for other in searched[:place] if other.ladder == run.ladder]
        for epoch in run.epochs:
            if run.prunable and is_rung(asha, epoch.epoch) and not epoch.finished:
                stopped = run.status == "pruned" and epoch is run.epochs[-1]
                assert Ladders(asha).keeps(run, epoch.epoch, earlier) != stopped


def assert_equals_unbroken_runs(study, dataset, workers=1):
    """Each run's risks are, bit for bit, those of as many workers that were never interrupted."""
    runs = [run for run in study.runs.values() if run.status != "failed"]
    assert runs
    plan, schema = FoldPlan(study.space.folds, study.space.seed), dataset.manifest.columns
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        folders = [RunFolder(Path(scratch, run.key)) for run in runs]
        jobs = [
            (Job(study.settings(run), schema, run.seed, plan, folder), len(run.epochs))
            for run, folder in zip(runs, folders, strict=True)
        ]
        if workers == 1:
            _train(DistContext(), slice(None), dataset, jobs)
        else:
            half = len(dataset.read("development")) // 2
            on_ranks(_train, Path(scratch), dataset, jobs, shards=[slice(half), slice(half, None)])
        for run, folder in zip(runs, folders, strict=True):
            expected = pd.read_parquet(folder.predictions("validation"))
            actual = study.predictions.query(f"trial == {run.trial!r} and seed == {run.seed}")
            actual = actual[actual.split == "validation"]
            assert list(actual.stay_id) == list(expected.stay_id)
            np.testing.assert_array_equal(actual.risk, expected.risk)


def _train(dist, rows, dataset, jobs):
    stays = dataset.read("development")
    worker = Worker(stays[rows], StayIndex(stays), dist)
    for job, epochs in jobs:
        worker.reach(job, epochs)
