"""Studies, with their datasets and models, as format version 1 stored them, on simulated stays.

Every later release must open these files whole. Add a folder for a new version; never rewrite one.
`version-1-stack` is the demo of its `space.yaml` after `predict`, `explain` and `evaluate --scores`
(age as the score), less its report and log, and with a relative path in its log of uses.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import pytest
from sklearn.metrics import roc_auc_score

import rra_ray
from rra_ray.data.features import encode
from rra_ray.study.tables import write_tables
from rra_ray.study.uses import read_uses

STORED = Path(__file__).parent
STACK = STORED / "version-1-stack"


@pytest.fixture(autouse=True)
def apart_and_undrawn(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setattr("rra_ray.reporting.build.export", lambda *_: {"svg": b""})


@pytest.fixture(params=["version-1", "version-1-stack"])
def stored(request):
    return STORED / request.param


def opened(stored, tmp_path):
    return rra_ray.Study(shutil.copytree(stored / "study", tmp_path / "study"))


def test_the_final_model_predicts_as_it_did(stored, tmp_path):
    study = opened(stored, tmp_path)
    risks = rra_ray.predict(study, study.dataset())
    expected = pd.read_csv(stored / "risks.csv", dtype={"stay_id": str})
    assert list(risks.stay_id) == list(expected.stay_id)
    assert list(risks.risk) == pytest.approx(list(expected.risk), abs=1e-4)
    assert list(risks.flagged) == list(expected.flagged)


def test_every_fold_model_gives_its_stored_risks(stored, tmp_path):
    study = opened(stored, tmp_path)
    stays, checked = study.dataset().read(), 0
    for (trial, fold), own in study.predictions.groupby(["trial", "fold"], observed=True):
        run = study.runs[f"{trial}/seed-0"]
        if run.status == "pruned":
            continue
        settings, own = study.settings(run), own.sort_values("stay_id")
        predictor = study.predictor(settings, study.folder(run).weights(fold))
        scored = stays.filter(pc.field("stay_id").isin(list(own.stay_id)))
        risks = predictor(encode(scored, study.manifest.columns, settings.inputs))
        np.testing.assert_allclose(risks, own.risk, atol=1e-4, err_msg=trial)
        checked += 1
    assert checked == len(study.space.variants) * study.space.folds


def test_tables_derived_anew_hold_all_that_the_stored_ones_do(stored, tmp_path):
    study = opened(stored, tmp_path)
    old = {name: getattr(study, name) for name in ("trials", "folds", "predictions")}
    write_tables(study)
    for name, table in old.items():
        new = getattr(rra_ray.Study(study.path), name)
        pd.testing.assert_frame_equal(new[table.columns], table, check_categorical=False)


def test_a_new_report_shows_the_stored_evaluation_and_explanation(tmp_path):
    study = opened(STACK, tmp_path)
    page = rra_ray.report(study).read_text()
    assert "changed since" not in page
    assert 'id="explanation"' in page
    assert "scored 2 times" in page
    assert [use.command for use in read_uses(study)] == ["predict", "evaluate"]
    tested = pd.read_csv(study.path / "report/tables/variants-test.csv")
    assert {*study.space.display_names.values(), "age"} <= set(tested.Model)


def test_evaluating_gives_the_stored_results_and_keeps_outside_scores(tmp_path):
    study = opened(STACK, tmp_path)
    final = pd.read_parquet(study.path / "evaluation/test/final.parquet")
    findings = rra_ray.evaluate(study)
    assert findings.final.auc("final model").value == pytest.approx(
        roc_auc_score(final.label, final.risk)
    )
    assert "age" in findings.evidence.risks


def test_a_study_never_evaluated_can_be(tmp_path):
    study = opened(STORED / "version-1", tmp_path)
    rra_ray.evaluate(study)
    tested = rra_ray.Study(study.path).folds.query("split == 'test'")
    assert set(tested.variant) == {"network", "logistic", "lightgbm"}
