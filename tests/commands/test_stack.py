import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

import rra_ray
from rra_ray.errors import UserError
from rra_ray.models.classical.summaries import Summariser
from rra_ray.parquet import parquet_bytes, read_parquet
from rra_ray.reporting.material import gather
from rra_ray.reporting.methods import statements
from rra_ray.stats.calibration import logistic_slopes
from rra_ray.study import stack
from rra_ray.study.final_fit import build_model
from rra_ray.study.final_model import development_risks, is_current, read_card
from rra_ray.study.run_store import RunStore
from rra_ray.study.scoring import score, score_final
from rra_ray.study.study import Study
from tests.commands.building import BLIND, LOGISTIC, build_study

VARIANTS = {
    "signs": LOGISTIC | {"inputs.channels": ["heart_rate", "respiratory_rate"]},
    "others": LOGISTIC | {"inputs.drop": ["heart_rate", "respiratory_rate"]},
    "tandem": {"model.kind": "tandem"},
}
SETTINGS = {"variants": VARIANTS, "train": {"max_epochs": 2, "batch_size": 128}}


@pytest.fixture
def stacked(cohort, tmp_path):
    return build_study(tmp_path / "study", cohort, final="stack", **SETTINGS)


def test_slopes_recover_a_known_mixture_and_refuse_a_negative_one():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(40_000, 3))
    labels = rng.random(len(logits)) < expit(logits @ [1.0, 0.5, -0.2] - 2)
    slopes, intercept = logistic_slopes(labels, logits, pull=50)
    assert [*slopes, intercept] == pytest.approx([1, 0.5, 0, -2], abs=0.06)


def test_predict_and_evaluate_give_the_weighted_mean_of_the_members(stacked, cohort, undrawn):
    card, test = read_card(stacked), cohort.read("test")
    assert len(card.members) > 1 and sum(own.weight for own in card.members) == pytest.approx(1)
    mean = sum(
        member.weight / 3 * (fit.slope * logit(risks) + fit.intercept)
        for member in card.members
        for folder in [stacked.folder(stacked.runs[f"{member.trial}/seed-0"])]
        for fold, fit in enumerate(member.fits)
        for risks in score(stacked, member.settings, [folder.weights(fold)], test)
    )
    expected = expit(card.calibration.slope * mean + card.calibration.intercept)
    predicted = rra_ray.predict(stacked, cohort).set_index("stay_id").risk
    np.testing.assert_allclose(predicted[test["stay_id"].to_pylist()], expected, atol=1e-6)
    rra_ray.evaluate(stacked)
    evaluated = pd.read_parquet(stacked.path / "evaluation/test/final.parquet")
    np.testing.assert_allclose(evaluated.risk, expected, atol=1e-6)
    page = (stacked.path / "report.html").read_text()
    assert all(f"{member.variant} ({member.weight:.0%})" in page for member in card.members)
    assert "concern single variants, not the stack" in page


def test_changing_final_makes_the_model_and_its_evaluation_stale(stacked, cohort, undrawn):
    rra_ray.evaluate(stacked)
    single = build_study(stacked.path, cohort, final="best", refit=True, **SETTINGS)
    assert {file.name for file in single.path.glob("model/*")} == {"model.json", "model.weights"}
    assert "has changed since the test split was scored" in rra_ray.report(single).read_text()


def test_seeds_that_repeat_the_same_risks_leave_the_weights_alone(cohort, tmp_path):
    variants = {"logistic": LOGISTIC, "signs": VARIANTS["signs"]}
    once, twice = (
        read_card(build_study(tmp_path / str(n), cohort, final="stack", variants=variants, seeds=n))
        for n in (1, 2)
    )
    assert once.stacked and twice.weight == pytest.approx(once.weight, abs=1e-3)


def test_the_methods_describe_a_tandem_and_a_fixed_threshold(cohort, tmp_path):
    model = {"kind": "tandem", "ramps": 3, "hours_per_token": 2}
    train = {"max_epochs": 1, "batch_size": 512, "threshold": 0.4}
    methods = statements(gather(build_study(tmp_path / "study", cohort, model=model, train=train)))
    assert (
        "hours averaged into each step, 2; linear pieces for each number, 3" in methods["variants"]
    )
    assert "at an uncalibrated risk of 0.4" in methods["output"]


def test_a_stack_is_stale_once_another_variant_has_finished(stacked, cohort):
    assert is_current(stacked)
    before = (stacked.path / "model/model.json").read_text()
    more = SETTINGS | {"variants": VARIANTS | {"blind": BLIND}}
    extended = build_study(stacked.path, cohort, final="stack", **more)
    assert is_current(extended)
    (stacked.path / "model/model.json").write_text(before)
    assert extended.winner.first.trial == stacked.winner.first.trial and not is_current(extended)


def test_a_variant_that_adds_nothing_is_not_retrained(cohort, tmp_path):
    noise = {"model.kind": "lightgbm", "model.shrinkage": 0.5, "inputs.chart": False}
    noise |= {"inputs.masks": True, "inputs.channels": ["mean_bp"], "inputs.demographics": False}
    variants = {"logistic": LOGISTIC, "noise": noise}
    study = build_study(tmp_path / "study", cohort, final="stack", variants=variants)
    card = read_card(study)
    assert "chosen from 2 finished trials" in statements(gather(study))["output"]
    assert (card.trial, card.stacked, card.left_out) == ("logistic-000", (), ("noise-000",))
    assert card.weight == 1


def test_rebuilding_the_model_keeps_a_users_own_file_beside_it(stacked, cohort):
    (notes := stacked.path / "model/notes.txt").write_text("mine")
    build_study(stacked.path, cohort, **SETTINGS)
    assert notes.read_text() == "mine" and not list(stacked.path.glob("model/stacked*"))


def one_variant(path, cohort, trials=3):
    """Each trial reads other channels."""
    names = [own.name for own in cohort.manifest.channels]
    channels = [names[start::trials] for start in range(trials)]
    search = {"inputs.channels": {"choice": channels}}
    model = {"kind": "logistic"}
    return build_study(path, cohort, final="stack", model=model, search=search, method="grid")


def test_every_finished_trial_may_join_unless_its_weights_were_deleted(cohort, tmp_path):
    card = read_card(study := one_variant(tmp_path / "study", cohort))
    assert card.stacked and len(card.weighed) == 3
    gone = card.stacked[0].trial
    study.folder(study.runs[f"{gone}/seed-0"]).weights(0).unlink()
    assert is_current(study)
    build_model(study, retrain=None)
    assert gone in read_card(study).left_out and is_current(study)


def test_the_development_risks_are_not_flattered_by_the_selection(cohort, tmp_path, monkeypatch):
    monkeypatch.setattr("rra_ray.stats.ensemble._PRICE_OF_MEMBER", 5)  # None joins by chance.
    study, rng = one_variant(tmp_path / "study", cohort), np.random.default_rng(0)
    for run in study.runs.values():
        stays = read_parquet(file := study.folder(run).predictions("validation"))
        # Each trial knows the labels of one fold, which the other folds cannot reveal.
        told = np.asarray(stays["label"]) * (np.asarray(stays["fold"]) == run.index)
        risks = expit(rng.normal(size=len(stays)) + 3 * told)
        file.write_bytes(parquet_bytes(stays.drop(["risk"]).append_column("risk", pa.array(risks))))
    build_model(study, retrain=None)
    selection = stack.select(study)
    flattered = stack.Selection(selection.trials, selection.weights).scores
    labels = stack.validation_stays(study, study.winner)["label"]
    assert roc_auc_score(*flattered) > 0.95
    assert roc_auc_score(labels, development_risks(study, read_card(study))) < 0.6


def test_a_stack_of_each_variants_best_stays_as_format_2_stored_it(cohort, tmp_path):
    search = {"model.c": {"choice": [0.1, 1]}}
    settings = {"variants": {name: VARIANTS[name] for name in ("signs", "others")}}
    study = build_study(tmp_path / "study", cohort, final="best", search=search, **settings)
    old = json.loads(study.files.model_card.read_text())
    old |= {"format_version": 2, "left_out": [list(study.leaders.values())[1].first.trial]}
    del old["fold_weights"]
    build_study(study.path, cohort, final="stack", search=search, **settings)
    study.files.model_card.write_text(json.dumps(old))
    study = Study(study.path)
    assert is_current(study)
    assert len(development_risks(study, read_card(study))) == len(cohort.read("development"))


def test_members_that_read_the_same_summaries_share_them(cohort, tmp_path, monkeypatch):
    variants = {"linear": LOGISTIC, "forest": {"model.kind": "random_forest", "model.trees": 30}}
    study = build_study(tmp_path / "study", cohort, final="stack", variants=variants)
    calls, summarise = [], Summariser.__call__
    monkeypatch.setattr(Summariser, "__call__", lambda *given: calls.append(1) or summarise(*given))
    score_final(study, card := read_card(study), cohort.read("test"))
    assert card.stacked and len(calls) == 1


def with_a_lesser_trial(path, cohort, monkeypatch, search):
    """A stack of both trials of one variant. Returns the settings of the one that does not lead."""
    monkeypatch.setattr(stack, "greedy_weights", lambda *_: np.array([0.5, 0.5]))
    model = {"kind": "logistic", "summary": "measured"}
    study = build_study(path, cohort, final="stack", model=model, search=search, method="grid")
    return study, read_card(study).stacked[0].settings


def test_the_report_covers_a_member_that_does_not_lead_its_variant(cohort, tmp_path, monkeypatch):
    search = {"train.class_weight": {"choice": [1, 5]}}
    study, _ = with_a_lesser_trial(tmp_path / "weighted", cohort, monkeypatch, search)
    methods = " ".join(statements(gather(study)).values())
    assert "a weight of 5 on positive" in methods and "without class weights" in methods
    assert "normal value, except in statistics of measured values" in methods

    # The study's winner is the trial without codes, whichever scores better.
    monkeypatch.setattr("rra_ray.study.run.Run.score", property(lambda run: -run.index))
    search = {"inputs.codes": {"choice": [False, True]}}
    study, lesser = with_a_lesser_trial(tmp_path / "coded", cohort, monkeypatch, search)
    assert lesser.inputs.codes
    assert any("Diagnosis codes are inputs" in own for own in gather(study).warnings)


def test_other_data_must_hold_what_any_member_reads(cohort, tmp_path, monkeypatch):
    search = {"inputs.channels": {"choice": [["heart_rate"], ["mean_bp"]]}}
    study, lesser = with_a_lesser_trial(tmp_path / "study", cohort, monkeypatch, search)
    kept = study.settings(study.winner.first).inputs.channels
    other = rra_ray.prepare("simulated", out=tmp_path / "other", stays=300, hours=6, channels=kept)
    with pytest.raises(UserError, match=f"cannot read.*{lesser.inputs.channels[0]}"):
        rra_ray.evaluate(study, other)


def test_the_methods_say_when_only_some_trials_were_weighed(cohort, tmp_path, monkeypatch):
    monkeypatch.setattr(stack, "MAX_WEIGHED", 2)
    methods = statements(gather(one_variant(tmp_path / "study", cohort)))
    assert "chosen from the best 2 of 3 finished trials" in methods["output"]


def test_the_methods_name_what_the_budget_left_without_an_outer_fold(cohort, tmp_path):
    variants = {"linear": LOGISTIC, "trees": {"model.kind": "catboost", "model.trees": 3}}
    study = build_study(tmp_path / "study", cohort, variants=variants, folds=2, outer_folds=2)
    said = []
    for variant in variants:
        run = study.runs[f"{variant}-000-outer1/seed-0"]
        RunStore(study).save(run.model_copy(update={"status": "stopped", "epochs": []}))
        said.append(" ".join(statements(gather(Study(study.path))).values()))
    assert "no nested cross-validation of linear, for" in said[0] and "repeated 2 times" in said[0]
    assert "of linear and trees, for" in said[1] and "repeated 2 times" not in said[1]
    assert "leaves per tree, 16" in said[0]
