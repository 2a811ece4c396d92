import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.metrics import roc_auc_score

import rra_ray
from rra_ray import UserError
from rra_ray.cli import main
from rra_ray.results.evaluation.uses import read_uses
from rra_ray.results.final_model import read_card


def test_risks_are_calibrated_despite_class_weights(searched, tmp_path):
    new = rra_ray.prepare("simulated", out=tmp_path / "new", stays=3000, hours=6, seed=2)
    out = tmp_path / "risks.csv"
    arguments = ["predict", str(searched.path), str(new.path), "--out", str(out)]
    assert "SIMULATED" in CliRunner().invoke(main, arguments).output
    risks, stays = pd.read_csv(out), new.read(columns=["stay_id", "label"]).to_pandas()
    assert risks["stay_id"].tolist() == stays["stay_id"].tolist()
    assert risks["risk"].mean() == pytest.approx(stays["label"].mean(), abs=0.025)
    assert roc_auc_score(stays["label"], risks["risk"]) > 0.85
    assert (risks["flagged"] == (risks["risk"] >= read_card(searched).threshold)).all()
    assert out.stat().st_mode & 0o077 == 0
    assert not read_uses(searched)


def test_scoring_the_studys_own_dataset_is_a_use_of_its_test_split(unscored, finished, cohort):
    risks = rra_ray.predict(unscored, cohort)
    assert [use.command for use in read_uses(unscored)] == ["predict"]
    assert "was trained on" in risks.attrs["caveats"][0]
    evaluated = pd.read_parquet(finished.path / "evaluation/test/final.parquet")
    both = evaluated.merge(risks, on="stay_id")
    assert both["risk_x"].tolist() == pytest.approx(both["risk_y"].tolist(), abs=1e-5)


def test_bad_requests_are_refused(unscored, cohort, simulated):
    with pytest.raises(UserError, match="12 hours a stay, not 6"):
        rra_ray.predict(unscored, simulated)
    with pytest.raises(UserError, match="a study's own files"):
        rra_ray.predict(unscored, cohort, out=unscored.path / "folds.csv")
    (unscored.path / "model/model.json").unlink()
    with pytest.raises(UserError, match="no final model"):
        rra_ray.predict(unscored, cohort)
