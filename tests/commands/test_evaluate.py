import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.metrics import roc_auc_score

import rra_ray
from rra_ray import UserError
from rra_ray.cli import main
from rra_ray.config.train import InputSettings
from rra_ray.data.features import encode
from rra_ray.study.compatibility import check_compatible
from rra_ray.study.uses import describe_uses, read_uses
from tests.commands.building import BLIND, LOGISTIC, build_study

pytestmark = pytest.mark.usefixtures("undrawn")


def test_each_best_trials_fold_models_score_every_test_stay(finished, cohort):
    stays = cohort.read("test")
    scored = finished.predictions.query("split == 'test'")
    best = finished.best_trials()
    assert set(scored["trial"]) == {trial.first.trial for trial in best.values()}
    run = best["network"].first
    settings = finished.settings(run)
    predictor = finished.predictor(settings, finished.folder(run).weights(2))
    own = scored[(scored["trial"] == run.trial) & (scored["fold"] == 2)]
    assert own["stay_id"].tolist() == stays["stay_id"].to_pylist()
    expected = predictor(encode(stays, cohort.manifest.columns, settings.inputs))
    np.testing.assert_allclose(own["risk"], expected, atol=1e-6)


def test_the_command_gives_a_verdict_and_uses_are_counted_across_studies(unscored, tmp_path):
    twin = rra_ray.Study(shutil.copytree(unscored.path, tmp_path / "twin"))
    assert describe_uses(twin) == "The test split has not been scored."
    output = CliRunner().invoke(main, ["evaluate", str(unscored.path)]).output
    assert "outperformed" in output and "logistic is better" in output
    assert "SIMULATED" in output
    assert "scored once." in output
    rra_ray.evaluate(twin)
    assert "2 times, 1 of them by other studies" in (twin.path / "report.html").read_text()


def test_results_of_an_earlier_choice_are_not_shown(cohort, tmp_path):
    study = build_study(tmp_path / "study", cohort, variants={"blind": BLIND})
    rra_ray.evaluate(study)
    rra_ray.explain(study, stays=300)
    assert (study.path / "report/tables/variants-test.csv").exists()
    build_study(study.path, cohort, variants={"blind": BLIND, "logistic": LOGISTIC})
    page = rra_ray.report(study).read_text()
    assert "changed since the test split was scored" in page
    assert "changed since it was explained" in page
    assert "Provisional finding" in page
    assert not list((study.path / "report/tables").glob("*-test.*"))
    assert 'id="explanation"' not in page


def test_outside_scores_are_paired_by_stay_id(unscored, cohort, tmp_path):
    stays = cohort.read(columns=["stay_id", "age", "label", "split"]).to_pandas()
    stays[["stay_id", "age"]][::-1].to_csv(tmp_path / "scores.csv", index=False, sep=";")
    findings = rra_ray.evaluate(unscored, scores=tmp_path / "scores.csv")
    test = stays.query("split == 'test'")
    expected = roc_auc_score(test["label"], test["age"])
    assert findings.evidence.auc("age").value == pytest.approx(expected)
    assert [pair.verdict for pair in findings.final_comparisons] == ["final model is better"]
    assert "age" in set(pd.read_csv(unscored.path / "report/tables/variants-validation.csv").Model)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda scores: scores[1:], "missing for 1 of"),
        (lambda scores: pd.concat([scores, scores]), "is there twice"),
        (lambda scores: scores.assign(sofa="high"), "row 2, column sofa"),
        (lambda scores: scores[["stay_id"]], "needs a column of scores"),
        (lambda scores: scores.rename(columns={"sofa": "blind"}), "already names a model"),
    ],
)
def test_bad_scores_are_refused_without_using_the_split(
    unscored, cohort, tmp_path, change, message
):
    scores = cohort.read("test", ["stay_id"]).to_pandas().assign(sofa=1)
    change(scores).to_csv(tmp_path / "scores.csv", index=False)
    with pytest.raises(UserError, match=message):
        rra_ray.evaluate(unscored, scores=tmp_path / "scores.csv")
    assert not read_uses(unscored)


def test_another_dataset_leaves_the_test_split_alone(unscored, tmp_path):
    other = rra_ray.prepare("simulated", out=tmp_path / "other", stays=400, hours=6, seed=1)
    findings = rra_ray.evaluate(unscored, other)
    assert len(findings.stays) == 400
    assert findings.final.auc("final model").value > 0.8
    assert "Not an external validation" in (unscored.path / "report.html").read_text()
    assert not read_uses(unscored)
    assert set(rra_ray.Study(unscored.path).folds["split"]) == {"validation"}


def test_training_patients_are_left_out_and_test_patients_count_as_a_use(
    unscored, cohort, tmp_path
):
    wider = rra_ray.prepare("simulated", out=tmp_path / "wider", stays=2400, hours=6)
    findings = rra_ray.evaluate(unscored, wider)
    trained = cohort.read("development")["patient_id"].to_pylist()
    assert not findings.stays.frame["patient_id"].isin(trained).any()
    assert any(caveat.startswith("Overlap") for caveat in findings.caveats)
    assert len(read_uses(unscored)) == 1
    with pytest.raises(UserError, match="the study's own dataset"):
        rra_ray.evaluate(unscored, cohort)


def test_incompatibilities_are_named(cohort):
    own = cohort.manifest

    def check(**changes):
        manifest = own.model_copy(update=changes)
        other = SimpleNamespace(path="other", manifest=manifest, read=cohort.read)
        return " ".join(check_compatible(own, other, [InputSettings()]))

    assert check() == ""
    assert "this dataset records death" in check(label="death")
    assert "has no ethnicity" in check(static=own.static[:3])
    assert "window differs" in check(recipe={"cohort": {"window": "first"}})
    with pytest.raises(UserError, match="lacks the channels diastolic_bp; it has 9 hours"):
        check(channels=own.channels[1:], hours=9)
    with pytest.raises(UserError, match="diastolic_bp is in 'kPa'"):
        check(channels=(own.channels[0].model_copy(update={"unit": "kPa"}), *own.channels[1:]))
