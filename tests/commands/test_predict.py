import sys
from functools import partial

import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.metrics import roc_auc_score

import rra_ray
from rra_ray import UserError
from rra_ray.cli import main
from rra_ray.config.own_files import changed_modules, own_file_hashes
from rra_ray.config.space import SearchSpace
from rra_ray.storage import write_atomically
from rra_ray.study.final_model import read_card
from rra_ray.study.identity import describe_study, write_study
from rra_ray.study.uses import read_uses
from tests.commands.building import build_study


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
    assert out.stat().st_mode & 0o777 == 0o600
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
    with pytest.raises(UserError, match="shareable report folder"):
        rra_ray.predict(unscored, cohort, out=unscored.path / "report/tables/risks.csv")
    (unscored.path / "model/model.json").unlink()
    with pytest.raises(UserError, match="no final model"):
        rra_ray.predict(unscored, cohort)


def test_own_code_runs_only_when_trusted(cohort, tmp_path, undrawn):
    model = {"kind": "rra_ray.models.smtaformer:SMTAFormer", "width": 4, "heads": 1, "layers": 1}
    train = {"max_epochs": 1, "batch_size": 512}
    path = build_study(tmp_path / "study", cohort, model=model, train=train, folds=2).path
    for command in (rra_ray.evaluate, rra_ray.explain, lambda path: rra_ray.predict(path, cohort)):
        with pytest.raises(UserError, match="--trust-code"):
            command(path)
    assert not read_uses(rra_ray.Study(path))
    assert rra_ray.report(path).exists()
    assert len(rra_ray.predict(path, cohort, trust_code=True)) == 2000


def test_own_code_is_found_in_the_working_folder_and_must_be_unchanged(
    cohort, tmp_path, monkeypatch
):
    (tmp_path / "my_net.py").write_text("from my_parts import SMTAFormer\n")
    (source := tmp_path / "my_parts.py").write_text("from rra_ray.models.smtaformer import *\n")
    model = {"kind": "my_net:SMTAFormer", "width": 4, "heads": 1, "layers": 1}
    train = {"max_epochs": 1, "batch_size": 512}
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    study = build_study(tmp_path / "study", cohort, model=model, train=train, folds=2)
    hashes = own_file_hashes(study.space, [sys.path.pop()])
    write_study(study.path, describe_study(study.space, cohort, hashes, demo=False), cohort)
    del sys.modules["my_net"], sys.modules["my_parts"]

    with pytest.raises(UserError, match="work in its folder"):
        rra_ray.predict(study.path, cohort, trust_code=True)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match="--trust-code"):
        rra_ray.predict(study.path, cohort)
    assert "my_net" not in sys.modules
    assert len(rra_ray.predict(study.path, cohort, trust_code=True)) == 2000
    source.write_text(source.read_text() + "SMTAFormer = None\n")
    for command in (rra_ray.evaluate, rra_ray.explain, partial(rra_ray.predict, data=cohort)):
        with pytest.raises(UserError, match="my_parts has changed"):
            command(study.path, trust_code=True)


def test_only_the_modules_of_the_scored_model_count_wherever_they_lie(tmp_path):
    files = {"net/__init__.py": "from . import parts", "net/parts.py": "", "other.py": ""}
    for name, code in files.items():
        write_atomically(tmp_path / "own" / name, code)
    variants = {"a": {"model.kind": "net:Net"}, "b": {"model.kind": "other:Net"}}
    space = SearchSpace.parse({"name": "example", "variants": variants}, "the test")
    recorded = own_file_hashes(space, [str(tmp_path / "own")])
    installed = (tmp_path / "own").rename(tmp_path / "site-packages")
    (installed / "net/parts.py").write_text("WIDTH = 2")
    assert changed_modules(["net:Net"], recorded, [str(installed)]) == ["net.parts"]
    assert changed_modules(["other:Net"], recorded, [str(installed)]) == []


def test_a_model_that_is_replaced_while_it_scores_gives_no_risks(unscored, cohort, monkeypatch):
    def replaced(file):
        card = read_card(unscored).model_copy(update={"threshold": 0.123})
        unscored.files.model_card.write_text(card.model_dump_json())
        return file.read_bytes()

    monkeypatch.setattr("rra_ray.study.study.read_weights", replaced)
    with pytest.raises(UserError, match="was replaced meanwhile"):
        rra_ray.predict(unscored, cohort)


def test_damaged_weights_are_named_without_advice_to_unpickle_them(unscored):
    run = unscored.best_trials()["network"].first
    unscored.folder(run).weights(0).write_text("{")
    with pytest.raises(UserError, match=r"fold-0\.weights is damaged\. Restore"):
        rra_ray.evaluate(unscored)
