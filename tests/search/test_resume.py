"""Interrupting, resuming and extending an embedded search."""

import signal
import time

import pytest

from rra_ray import Study, UserError, dry_run, tune
from rra_ray.search.driver import Driver
from rra_ray.study.final_model import read_card
from tests.search.command import NANO, Command, recorded_epochs, titled, wait_until
from tests.search.oracle import (
    assert_complete,
    assert_equals_unbroken_runs,
    assert_pruned_in_order,
    assert_went_on_from,
)

ON_CPU = {"CUDA_VISIBLE_DEVICES": ""}


@pytest.mark.ray
def test_a_study_survives_every_kind_of_stop_and_then_grows(simulated, tmp_path):
    out = tmp_path / "study"
    arguments = ["tune", NANO, "--data", simulated.path, "--out", out, "--set", "refit=false"]
    for setting in ("train.max_epochs=20", "model.dropout=0.1", "variants.wild={train.lr: 1e30}"):
        arguments += ["--set", setting]

    def start_and_progress():
        before, command = recorded_epochs(out), Command(*arguments, env=ON_CPU)
        wait_until(lambda: recorded_epochs(out) > before + 2 or not command.running)
        return command

    command = start_and_progress()
    command.process.send_signal(signal.SIGINT)
    assert "same command" in command.finish(130).output
    command.assert_gone()

    command = start_and_progress()
    command.process.kill()
    command.assert_gone()
    before = Study(out).runs

    command = start_and_progress()
    titled(command.processes(), "Trainable")[0].kill()
    assert "Another rra-ray command" in Command(*arguments).finish(1).output
    assert "every trial failed" in command.finish().output
    study = Study(out)
    for key, run in before.items():
        assert_went_on_from(run, study.runs[key])
    (diverged,) = study.trials.query("variant == 'wild'").itertuples()
    assert diverged.status == "failed" and "Diverged" in diverged.error
    assert_complete(study, simulated)

    started = time.time()
    assert "Starting Ray" not in Command(*arguments).finish().output
    assert "train.lr" in Command(*arguments, "--set", "train.lr=0.1").finish(1).output

    more = ["--set", "trials=5", "--set", "variants.lr={model.kind: logistic, search: {}}"]
    Command(*arguments, *more, env=ON_CPU).finish()
    grown = Study(out)
    new = {
        run.trial for run in grown.runs.values() if any(e.ended_at > started for e in run.epochs)
    }
    assert new == {"concat-004", "dsaf-004", "lr-000"}
    assert_complete(grown, simulated)
    assert_equals_unbroken_runs(grown, simulated)
    assert_pruned_in_order(grown)


@pytest.mark.ray
def test_tpe_seeds_and_outer_folds_through_the_python_api(simulated, tmp_path):
    overrides = {"method": "tpe", "trials": 5, "seeds": 2, "outer_folds": 2, "folds": 2}
    overrides |= {
        "refit": False,
        "variants.dsaf": None,
        "train.max_epochs": 2,
        "train.threshold": 0.3,
    }
    study = tune(NANO, simulated.path, out=tmp_path / "study", overrides=overrides)
    assert len(study.trials) == 15
    assert read_card(study).settings.train.threshold == 0.3
    seeds = study.folds.groupby("trial").seed.nunique()
    assert all(
        seeds[t.trial] == (2 if t.status == "finished" else 1) for t in study.trials.itertuples()
    )
    assert study.runs["concat-004/seed-0"].searched != study.space.sample("concat", 4)
    best = [study.best_trials(outer)["concat"].first.trial for outer in (0, 1)]
    outer = study.predictions.query("split == 'outer' and seed == 0 and fold == 0")
    outer = outer[outer.trial.isin(best)]
    assert sorted(outer.stay_id) == sorted(simulated.read("development")["stay_id"].to_pylist())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"workers_per_trial": 4096}, "--workers-per-trial is 4096"),
        ({"stacked_trials": 33}, "--stacked-trials is 33"),
        ({"stacked_trials": 2, "workers_per_trial": 2}, "Stacked trials have one worker"),
        ({"overrides": {"folds": 100}}, "too small for folds: 100"),
        ({"overrides": {"inputs.last_hours": 99}}, "last_hours is 99"),
        ({"overrides": {"model.kind": "absent:Net"}}, "absent"),
        ({"address": "ray://127.0.0.1:1"}, "HOST:PORT"),
        ({"worker_per_trial": 2}, "nearest valid one is 'workers_per_trial'"),
    ],
)
def test_the_impossible_is_refused_before_ray_starts(
    simulated, tmp_path, monkeypatch, options, message
):
    # A driver makes its checks when it is built, which needs no process of its own.
    monkeypatch.setattr("rra_ray.commands.tune.run_driver", lambda *given: Driver(*given[:2]))
    stages = []
    with pytest.raises(UserError, match=message):
        tune(NANO, simulated.path, out=tmp_path / "study", progress=stages.append, **options)
    assert stages == []


def test_a_dry_run_lists_the_trials_and_writes_nothing(simulated, tmp_path):
    preview = dry_run(NANO, simulated.path, out=tmp_path / "study")
    assert [run.trial for run in preview.runs[:3]] == ["concat-000", "dsaf-000", "concat-001"]
    assert 0 < preview.expected_seconds < preview.limit_seconds < 600
    assert list(tmp_path.iterdir()) == []
