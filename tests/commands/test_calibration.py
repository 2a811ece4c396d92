"""The final model's risks hold for new stays, whatever its kind and however briefly it trained."""

import shutil
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import pytest

import rra_ray
from rra_ray.analysis.findings import development_stays, validation_findings
from rra_ray.reporting.model import scored_by
from rra_ray.stats.calibration import Calibration, safe_logit
from rra_ray.stats.metrics import Ranking
from rra_ray.study import final_fit
from rra_ray.study.final_model import is_current, read_card
from rra_ray.study.scoring import score_final
from tests.commands.building import LOGISTIC, build_study

VERSION_1 = Path(__file__).parents[1] / "stored/version-1"
SMALL = {"width": 8, "heads": 2, "layers": 1, "hours_per_token": 8}
KINDS = {
    "logistic": LOGISTIC | {"train.class_weight": "balanced"},
    "svm": {"model.kind": "svm"},
    "naive_bayes": {"model.kind": "naive_bayes"},
    "forest": {"model": {"kind": "random_forest", "trees": 20, "min_leaf": 1}},
    "half": {"model": {"kind": "random_forest", "trees": 20, "min_leaf": 3}, "train.fraction": 0.5},
    "overfitted": {"model": {"kind": "lightgbm", "trees": 60, "shrinkage": 0.3}},
    "lstm": {"model.kind": "lstm", "train.lr": 0.002},
    "cnn": {"model": {"kind": "cnn", "filters": 8}},
    "tandem": {"model": {"kind": "tandem", "hours_per_token": 8}},
    "smtaformer": {"model": SMALL, "train.lr": 0.01},
}
STACK = ("overfitted", "lstm", "logistic")


@pytest.fixture(scope="module")
def simulated_pair(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pair")
    old, new = (
        rra_ray.prepare("simulated", out=folder / str(seed), stays=6000, hours=8, seed=seed)
        for seed in (0, 1)
    )
    return old, new.read()


@pytest.fixture(scope="module")
def physionet_pair(real_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sets")
    a, b = (
        rra_ray.prepare(
            "physionet2012", real_data / f"physionet2012/set-{name}.tar.gz", out=folder / name
        )
        for name in "ab"
    )
    return a, b.read()


def check_on_new_stays(path, dataset, stays, names):
    settings = {"variants": {name: KINDS[name] for name in names}, "final": "stack"}
    settings["train"] = {"max_epochs": 2, "batch_size": 128}
    labels = np.asarray(stays["label"])
    for refit in (False, True):
        study = build_study(path, dataset, refit=refit, **settings)
        card = read_card(study)
        risks = score_final(study, card, stays)
        own = study.predictions.merge(study.folds).query(f"trial == '{card.trial}'")
        assert Calibration.fit(labels, safe_logit(risks)).slope == pytest.approx(1, abs=0.25)
        assert risks.mean() == pytest.approx(labels.mean(), rel=0.15)
        share = (own.risk >= own.threshold).mean()
        assert (risks >= card.threshold).mean() == pytest.approx(share, rel=0.25)
    validation = validation_findings(study, development_stays(study))
    pooled = Ranking(validation.stays.labels, scored_by(validation, card).risks).auc
    assert pooled > study.winner.auc - 0.01


@pytest.mark.parametrize("names", [*([name] for name in KINDS), STACK], ids="+".join)
def test_risks_hold_for_new_simulated_stays(simulated_pair, tmp_path, names):
    check_on_new_stays(tmp_path, *simulated_pair, names)


@pytest.mark.parametrize("names", [["lstm"], ["overfitted"], STACK], ids="+".join)
def test_risks_from_set_a_hold_for_set_b(physionet_pair, tmp_path, names):
    check_on_new_stays(tmp_path, *physionet_pair, names)


def test_a_model_that_gives_every_stay_one_risk_gives_the_rate(cohort, tmp_path):
    model = {"kind": "lightgbm", "trees": 1, "min_leaf": 100_000}
    stays = cohort.read("development")
    for refit in (False, True):
        study = build_study(tmp_path, cohort, model=model, refit=refit)
        risks = score_final(study, read_card(study), stays)
        assert risks == pytest.approx(pc.mean(stays["label"]).as_py(), abs=0.005)


def test_a_model_of_the_release_is_flagged_and_mended_without_training(tmp_path):
    study = rra_ray.Study(shutil.copytree(VERSION_1 / "study", tmp_path / "study"))
    weights, before = study.files.model_weights().read_bytes(), read_card(study)
    assert study.space.refit and not is_current(study)
    assert "can be far off" in rra_ray.predict(study, study.dataset()).attrs["caveats"][0]
    final_fit.build_model(study, retrain=None)
    assert is_current(study) and study.files.model_weights().read_bytes() == weights
    assert read_card(study).stamp != before.stamp and not read_card(study).caveats
