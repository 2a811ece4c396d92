"""What a complete, correct study must hold, worked out without Ray."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from rra_ray.data.folds import FoldPlan, Roster
from rra_ray.results.final_model import read_card
from rra_ray.search.plan import next_runs
from rra_ray.training.job import Job, RunFolder
from rra_ray.training.worker import lone_worker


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


def assert_equals_unbroken_runs(study, dataset, tolerance=0):
    """Each run's risks are those of one worker that was never interrupted."""
    stays = dataset.read("development")
    worker = lone_worker(stays, Roster(stays), gpu=False)
    plan = FoldPlan(study.space.folds, study.space.seed)
    runs = [run for run in study.runs.values() if run.status != "failed"]
    assert runs
    for run in runs:
        with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
            folder = RunFolder(Path(folder))
            job = Job(study.settings(run), dataset.manifest.columns, run.seed, plan, folder)
            worker.reach(job, len(run.epochs))
            expected = pd.read_parquet(folder.predictions("validation"))
        actual = study.predictions.query("trial == @run.trial and seed == @run.seed")
        actual = actual[actual.split == "validation"]
        assert list(actual.stay_id) == list(expected.stay_id)
        np.testing.assert_allclose(actual.risk, expected.risk, rtol=0, atol=tolerance)
