import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from catboost import CatBoostClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler

from rra_ray.config.kinds import KINDS
from rra_ray.config.model import ModelSettings
from rra_ray.config.train import TrialSettings
from rra_ray.data.features import encode
from rra_ray.errors import UserError
from rra_ray.models.build import resolve
from rra_ray.models.classical import stored
from rra_ray.models.classical.classifier import Sample
from rra_ray.models.classical.forest import Forest
from rra_ray.models.classical.scaled import Scaled
from rra_ray.models.classical.symmetric import SymmetricTrees
from rra_ray.study.study import Study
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


@pytest.mark.parametrize("summary", ["course", "measured"])
def test_reading_summaries_equal_their_definitions(simulated, summary):
    inputs = {"channels": ["glucose"], "demographics": False, "masks": True}
    actual, features = summarise(simulated, summary, **inputs)
    age, counts = np.arange(11, -1, -1), set()
    for row, values, measured in zip(
        actual,
        features.values_BTC[..., 0].astype(float),
        features.measured_BTC[..., 0],
        strict=True,
    ):
        counts.add(count := measured.sum())
        steps = np.diff(values[measured]) if count > 1 else [0]
        used = measured if summary == "measured" and count else age >= 0
        own = values[used]
        levels = [own[0], own[-1], own.min(), own.max(), own.mean()]
        levels += [np.average(own, weights=0.5 ** (age[used] / life)) for life in (12 / 16, 12 / 5)]
        changes = [
            own.std(),
            values[9:].mean() - values[:3].mean(),
            steps[-1],
            np.abs(steps).mean(),
        ]
        if summary == "measured":
            expected = [
                *(levels if count else [np.nan] * 7),
                *(changes if count > 1 else [np.nan] * 4),
            ]
        else:
            expected = [*levels, *changes, *(f(values[h:]) for h in (6, 9) for f in (min, max))]
        since = age[measured].min() if count else 24
        expected += [count, np.average(measured, weights=0.5 ** (age / 2)), since]
        np.testing.assert_allclose(row, expected, rtol=1e-5, atol=1e-3)
    assert counts >= {0, 1, 2, 3}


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
    assert plain.risk.is_unique or kind in ("random_forest", "lightgbm", "catboost")
    assert fit("weighted", class_weight="balanced").risk.mean() > plain.risk.mean()
    assert fit("undersampled", undersample=1).risk.mean() > plain.risk.mean()


def test_scaling_sees_only_the_folds_training_stays(simulated, tmp_path):
    job = job_for("svm", simulated, tmp_path)
    run = train(simulated, job)
    ages = simulated.read("development")["age"].to_numpy()
    for index, fold in enumerate(run._folds):
        assert run.learner._fitted[index].mean[0] == pytest.approx(ages[fold.train].mean())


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


def random_sample(seed, stays=1100):
    """Numbers with ties, and a column whose being unknown says something."""
    generator = np.random.default_rng(seed)
    summaries = generator.normal(size=(stays, 5)).round(1).astype("f")
    labels = (summaries.sum(1) + generator.normal(size=stays) > 1).astype(int)
    summaries[generator.random(stays) < 0.1 + 0.2 * labels, 0] = np.nan
    return Sample(summaries, labels)


@pytest.mark.parametrize("seed", range(3))
def test_a_forests_arrays_vote_as_scikit_learn_does(seed):
    sample, others = random_sample(seed, 200), random_sample(seed + 9).summaries
    others[::7, 1] = np.nan
    peer = RandomForestClassifier(35, random_state=seed).fit(sample.summaries, sample.labels)
    votes = 35 * peer.predict_proba(others)[:, 1]
    logits = Forest.of_trees([tree.tree_ for tree in peer.estimators_]).logits(others)
    np.testing.assert_allclose(logits, np.log((votes + 0.5) / (35.5 - votes)), atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_symmetric_trees_arrays_score_as_catboost_does(seed):
    sample, others = random_sample(seed, 200), random_sample(seed + 9).summaries
    others[::7, 1] = np.nan
    # A column that never varies, or few columns, make CatBoost renumber them and cut trees short.
    sample.summaries[:, 2 : 2 + seed] = 1
    options = {"rsm": 0.3, "boost_from_average": True, "allow_writing_files": False, "verbose": 0}
    peer = CatBoostClassifier(35, depth=3 * seed + 1, random_seed=seed, thread_count=1, **options)
    expected = peer.fit(sample.summaries, sample.labels).predict(others, "RawFormulaVal")
    np.testing.assert_allclose(SymmetricTrees.of_model(peer).logits(others), expected, atol=1e-9)


@pytest.mark.parametrize("kind", ["catboost", "lightgbm", "random_forest"])
def test_inputs_that_never_vary_give_every_stay_one_risk(kind):
    sample = Sample(np.ones((40, 2), "f"), np.arange(40) % 4 == 0)
    logits = (
        resolve(kind).fit(ModelSettings(kind=kind, trees=3), sample, 0).logits(sample.summaries)
    )
    assert np.isfinite(logits).all() and np.ptp(logits) == 0


@pytest.mark.parametrize("peer", [LogisticRegression(), GaussianNB()], ids=repr)
def test_a_polynomial_gives_scikit_learns_log_odds(peer):
    sample = random_sample(0)
    scaler = StandardScaler().fit(summaries := 3 * sample.summaries.astype(float) + 7)
    scores = np.nan_to_num(scaler.transform(summaries))
    expected = np.diff(peer.fit(scores, sample.labels).predict_log_proba(scores))[:, 0]
    expected = np.arcsinh(expected) if isinstance(peer, GaussianNB) else expected
    logits = Scaled.of_estimator(scaler, peer).logits(summaries)
    np.testing.assert_allclose(logits, expected, atol=1e-9)


@pytest.mark.parametrize("child", [0, 10**6])
def test_a_tree_that_leads_in_a_circle_or_nowhere_is_not_loaded(child):
    forest = Forest.fit(ModelSettings(trees=1), random_sample(0), 0)
    forest.children[1, 0] = child
    with pytest.raises(ValueError, match="points backwards or outside"):
        replace(forest)


@pytest.mark.parametrize("kind", ["logistic", "naive_bayes", "random_forest", "svm"])
def test_old_and_new_files_are_read_without_scikit_learn(kind, monkeypatch):
    study = Study(Path(__file__).parents[1] / "stored/version-1-stack/study")
    run = study.runs[f"{kind}-000/seed-0"]
    settings, schema = study.settings(run), study.manifest.columns
    expected = study.predictions.query(f"trial == '{run.trial}' and split == 'test' and fold == 0")
    stays = study.dataset().read("test")
    summaries = training_summariser(settings, schema)(encode(stays, schema, settings.inputs))
    for name in ["skops", *(name for name in sys.modules if name.startswith(("sklearn", "skops")))]:
        monkeypatch.setitem(sys.modules, name, None)
    old, _ = stored.loads(kind, study.folder(run).weights(0).read_bytes())
    new, _ = stored.loads(kind, stored.dumps(old, None))
    risks = expected.set_index("stay_id").risk[stays["stay_id"].to_pylist()]
    np.testing.assert_allclose(1 / (1 + np.exp(-new.logits(summaries))), risks, atol=1e-5)


def test_networks_import_no_classical_library():
    code = "import sys, rra_ray.training.worker; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "torch" in modules and not {"sklearn", "lightgbm"} & set(modules)
