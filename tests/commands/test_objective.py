"""A study that stops, chooses and judges by AUPRC or by log loss."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.metrics import average_precision_score, log_loss, roc_auc_score

import rra_ray
from rra_ray.analysis import verdict
from rra_ray.cli.tune_view import show_results
from rra_ray.config.objective import Objective
from rra_ray.config.space import SearchSpace
from rra_ray.errors import UserError
from rra_ray.search.ladders import Ladders
from rra_ray.search.tpe import suggest
from rra_ray.stats.evidence import Evidence, Fit, Stays
from rra_ray.study.final_fit import _retraining_job
from rra_ray.study.run import Epoch, Run
from tests.commands.building import BLIND, LOGISTIC, build_study

MEASURES = {"auprc": average_precision_score, "log_loss": log_loss}
WORDS = {"auprc": "AUPRC", "log_loss": "log loss"}
RECIPE = {"optimizer": "adamw", "schedule": "cosine", "warmup_epochs": 1, "fraction": 0.8}


@pytest.fixture(scope="module", params=MEASURES)
def study(request, cohort, tmp_path_factory):
    variants = {
        "blind": BLIND,
        "plain": LOGISTIC | {"search": {"model.c": {"choice": [1e-4, 0.1]}}},
        "weighted": LOGISTIC | {"model.c": 0.1, "train": {"class_weight": 2, "undersample": 4}},
        "network": {"model": {"kind": "lstm", "units": 4}, "train.lr": 0.1},
    }
    train = RECIPE | {"max_epochs": 6, "patience": 2, "batch_size": 256}
    folder = tmp_path_factory.mktemp("objective") / "study"
    return build_study(folder, cohort, objective=request.param, variants=variants, train=train)


def by_fold(study, trial, measure, split="validation"):
    rows = study.predictions.query("trial == @trial and split == @split")
    return [measure(own.label, own.risk) for _, own in rows.groupby("fold")]


def test_it_picks_epochs_trials_and_the_winner_and_leaves_the_auc_true(study):
    name, trials = study.space.objective.value, study.trials.set_index("trial")
    for trial in ("blind-000", "plain-000", "plain-001", "network-000"):
        expected = by_fold(study, trial, MEASURES[name])
        assert trials[name][trial] == pytest.approx(np.mean(expected))
        assert list(study.folds.query("trial == @trial")[name]) == pytest.approx(expected)
        assert trials.auc[trial] == pytest.approx(np.mean(by_fold(study, trial, roc_auc_score)))
    ranked = trials.sort_values(name, ascending=name == "log_loss").drop_duplicates("variant")
    assert [trial.first.trial for trial in study.leaders.values()] == list(ranked.index)
    epochs, pick = study.runs["network-000/seed-0"].epochs, {"auprc": max, "log_loss": min}[name]
    for fold, best in enumerate(epochs[-1].best_epochs):
        curve = [epoch.folds[fold][name] for epoch in epochs if fold in epoch.folds]
        assert curve[best - 1] == pick(curve) and len(curve) == min(6, best + 2)


def test_verdicts_tables_and_methods_speak_of_it(study, undrawn, capsys):
    name = study.space.objective.value
    findings = rra_ray.evaluate(study.path)
    study = rra_ray.Study(study.path)
    means = study.folds.query("split == 'test'").groupby("trial")[name].mean()
    means = {variant: means[trial.first.trial] for variant, trial in study.leaders.items()}
    for pair in findings.comparisons:
        assert pair.difference.value == pytest.approx(means[pair.first] - means[pair.second])
        if {pair.first, pair.second} == {"plain", "blind"}:
            assert pair.better == "plain"
    assert f" {WORDS[name]} of {means[study.winner.first.variant]:.3f} (" in verdict.headline(
        findings
    )
    page = study.files.report_page.read_text()
    assert f"averaged the {WORDS[name]} over" in page and "validation AUC" not in page
    assert "random 80% of the development patients" in page
    show_results(study)
    assert f"{study.space.objective.sign * study.winner.score:.3f}±" in capsys.readouterr().out


@pytest.mark.parametrize("study", ["log_loss"], indirect=True)
def test_class_weights_do_not_count_against_the_log_loss(study):
    rows = study.predictions.query("trial == 'weighted-000' and split == 'validation'")
    run = study.runs["weighted-000/seed-0"]
    risks = expit(logit(rows.risk) - rows.fold.map(run.logit_shift))
    assert risks.mean() == pytest.approx(rows.label.mean(), rel=0.15)
    assert -run.score == pytest.approx(log_loss(rows.label, risks), rel=1e-3)
    assert -run.score < 0.9 * log_loss(rows.label, rows.risk)


def test_a_retraining_stops_early_on_the_folds_schedule(study):
    job = _retraining_job(study, trial := study.leaders["network"])
    assert job.settings.train.max_epochs == np.median(trial.first.epochs[-1].best_epochs)
    assert job.schedule_epochs == 6


@pytest.mark.parametrize(("name", "no_skill"), [("auprc", 1 - 0.1), ("log_loss", 0.3251)])
def test_the_fixed_bounds_scale_with_the_measures_range(name, no_skill):
    stays = Stays(pd.DataFrame({"patient_id": range(100), "label": np.arange(100) < 10}))
    risks = {"a": list(np.random.default_rng(0).random((3, 100)))}
    evidence = Evidence(stays, [Fit(stays.rows, 0, 0)] * 3, risks, objective=Objective(name))
    assert evidence.mean("a").unit == pytest.approx(no_skill / 0.5, rel=1e-3)
    assert evidence.auc("a").unit == 1


def ended(index, score, **run):
    rest = {"folds": {}, "best_epochs": (), "parameters": 1, "seconds": 0, "ended_at": 0}
    epoch = Epoch(epoch=4, score=score, finished=False, training_seconds=0, **rest)
    return Run(variant="base", index=index, seed=0, status="pruned", epochs=[epoch], **run)


def test_tpe_avoids_failures_and_asha_prunes_the_higher_loss():
    search = {"train.lr": {"uniform": [0.01, 1]}}
    space = SearchSpace(name="a", objective="log_loss", method="tpe", search=search, asha={})
    runs = [
        ended(index, -0.3 - lr, searched={"train.lr": lr}, error="Diverged" if lr > 0.5 else None)
        for index, lr in enumerate(np.linspace(0.05, 0.95, 20))
    ]
    assert suggest(space, ended(20, 0), runs)["train.lr"] < 0.3
    ladders = Ladders(space.asha)
    assert [ladders.keeps(run, 1, runs[3:6]) for run in (runs[0], runs[9])] == [True, False]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"objective": "f1"}, "'auc', 'auprc' or 'log_loss'"),
        ({"search": {"objective": {"choice": ["auc", "auprc"]}}}, "the same in every trial"),
        ({"variants": {"a": {"objective": "auprc"}}}, "the same in every trial"),
    ],
)
def test_it_is_one_for_the_study(settings, words):
    with pytest.raises(UserError, match=words):
        list(SearchSpace.parse({"name": "a"} | settings, "a.yaml").extremes())
