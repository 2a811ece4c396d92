import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import roc_auc_score

from rra_ray.config.kinds import KINDS
from rra_ray.config.model import ModelSettings
from rra_ray.config.train import TrialSettings
from rra_ray.data.features import encode
from rra_ray.errors import UserError
from rra_ray.models.classical.classifier import Sample
from rra_ray.models.classical.forest import Forest
from rra_ray.models.classical.scaled import Scaled
from rra_ray.training.classical import training_summariser
from rra_ray.training.learner import load_predictor
from tests.models.zoo import job_for, train, validation_risks

CLASSICAL_MODELS = [name for name, kind in KINDS.items() if kind.classical]
# Some twenty positive stays a fold are too few for naive Bayes to see past rare categories.
SIGNAL = {"channels": ["heart_rate", "systolic_bp", "respiratory_rate"], "demographics": False}


def summarise(dataset, summary, **inputs):
    settings = TrialSettings(model={"kind": "logistic", "summary": summary}, inputs=inputs)
    features = encode(dataset.read("development"), dataset.manifest.columns, settings.inputs)
    return training_summariser(settings, dataset.manifest.columns)(features), features


@pytest.mark.parametrize("summary", ["basic", "rich"])
def test_lins_summaries_equal_fitted_polynomials_and_shares(simulated, summary):
    actual, features = summarise(
        simulated, summary, channels=["heart_rate", "gcs_eye"], drop=["insurance", "ethnicity"]
    )
    for row, (age, sex), values in zip(
        actual, features.static_BS, features.values_BTC, strict=True
    ):
        rate, eye = values.T.astype(float)
        slope, intercept = np.polyfit(range(12), rate, 1)
        richer = [np.polyfit(range(12), rate, 2)[0], rate.std()] if summary == "rich" else []
        shares = [np.mean(eye == level) for level in (1, 2, 3, 4)]
        expected = [age, sex == 0, sex == 1, intercept, slope, *richer, *shares]
        np.testing.assert_allclose(row, expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("masks", [False, True])
def test_window_summaries_count_readings_only_with_masks(simulated, masks):
    actual, features = summarise(
        simulated, "windows", channels=["glucose"], demographics=False, masks=masks
    )
    windows = [slice(0, 12), slice(0, 6), slice(6, 12), slice(9, 12)]
    for row, values, measured in zip(
        actual, features.values_BTC[..., 0], features.measured_BTC, strict=True
    ):
        expected = [f(values[own]) for own in windows for f in (np.mean, np.std, np.min, np.max)]
        expected += [values[5], values[11], *(measured[own].sum() for own in windows if masks)]
        np.testing.assert_allclose(np.sort(row), np.sort(expected), atol=1e-4)


@pytest.mark.parametrize("kind", CLASSICAL_MODELS)
def test_it_finds_the_planted_signal_and_obeys_weights_and_undersampling(simulated, tmp_path, kind):
    def fit(name, **options):
        model = {"trees": 30, "c": 0.02, "shrinkage": 0.1}
        job = job_for(
            kind, simulated, tmp_path / name, model=model, inputs=SIGNAL, folds=3, **options
        )
        assert train(simulated, job).last.epoch == 1
        return validation_risks(job)

    plain = fit("plain", max_epochs=9)
    assert roc_auc_score(plain.label, plain.risk) > 0.75
    # Trees tie stays that share their leaves; no other model may tie any.
    assert plain.risk.is_unique or kind in ("random_forest", "lightgbm")
    assert fit("weighted", class_weight="balanced").risk.mean() > plain.risk.mean()
    assert fit("undersampled", undersample=1).risk.mean() > plain.risk.mean()


def test_scaling_sees_only_the_folds_training_stays(simulated, tmp_path):
    job = job_for("svm", simulated, tmp_path)
    run = train(simulated, job)
    ages = simulated.read("development")["age"].to_numpy()
    for index, fold in enumerate(run._folds):
        scaler = run.learner._fitted[index].scaler
        assert scaler.mean_[0] == pytest.approx(ages[fold.train].mean())


@pytest.mark.parametrize("kind", CLASSICAL_MODELS)
def test_unknown_ages_are_scored_and_a_damaged_file_is_refused(simulated, tmp_path, kind):
    job = job_for(kind, simulated, tmp_path, folds=None)
    train(simulated, job)
    weights = job.folder.weights(0).read_bytes()
    features = encode(simulated.read("development")[:3], job.schema, job.settings.inputs)
    features.static_BS[:] = np.nan
    assert np.isfinite(load_predictor(job.settings, job.schema, weights)(features)).all()
    with pytest.raises(UserError, match=f"stored {kind} model is damaged"):
        load_predictor(job.settings, job.schema, weights[:-50])


@pytest.mark.parametrize(("field", "value"), [("children_left", 10**6), ("feature", 4)])
def test_a_tree_that_points_out_of_bounds_is_not_loaded(field, value):
    sample = Sample(np.eye(4, dtype="f").repeat(5, 0), np.arange(20) // 10, np.ones(20))
    forest = Forest.fit(ModelSettings(trees=1, min_leaf=1), sample, 0)
    getattr(forest.trees[0].tree_, field)[0] = value
    with pytest.raises(ValueError, match="points outside"):
        Forest.loads(forest.dumps())


def test_an_estimator_of_another_kind_is_not_loaded():
    sample = Sample(np.eye(4, dtype="f").repeat(5, 0), np.arange(20) // 10)
    model = Scaled.fit(ModelSettings(kind="logistic"), sample, 0)
    with pytest.raises(ValueError, match="does not fit"):
        Scaled.loads(replace(model, scaler=CountVectorizer(input="filename")).dumps())


def test_networks_import_no_classical_library():
    code = "import sys, rra_ray.training.worker; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "torch" in modules and not {"sklearn", "skops", "lightgbm"} & set(modules)
