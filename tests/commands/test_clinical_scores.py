"""A dataset's clinical scores are baselines in every comparison."""

import re
from dataclasses import replace

import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.metrics import roc_auc_score

import rra_ray
from rra_ray.cli import main
from rra_ray.cli.tune_view import show_results
from rra_ray.data.dataset import Dataset
from rra_ray.data.draft import Part
from rra_ray.data.request import Request, silent
from rra_ray.data.sources.simulated import read_simulated
from rra_ray.data.writer import write_dataset
from tests.commands.building import BLIND, build_study

pytestmark = pytest.mark.usefixtures("undrawn")


def scored(folder, seed, **methods):
    """Simulated stays, with the planted signal standing in for each score."""
    draft = read_simulated(Request(source="simulated", stays=1500, hours=2, seed=seed), None)
    parts = [
        Part(part.stays.assign(**dict.fromkeys(methods, part.stays["oracle"])), part.grid_CNT)
        for part in draft.parts
    ]
    folder.mkdir()
    write_dataset(replace(draft, scores=methods, parts=parts), folder, silent)
    return Dataset(folder)


def test_scores_join_every_comparison_beside_those_given_to_evaluate(tmp_path, capsys):
    own = scored(tmp_path / "own", 0, swift="SWIFT was made up.")
    other = scored(tmp_path / "other", 1, swift="SWIFT was made up.", sofa="SOFA was too.")
    study = build_study(tmp_path / "study", own, variants={"blind": BLIND}, outer_folds=2)
    stays = own.read(columns=["stay_id", "age", "swift", "label", "split"]).to_pandas()
    stays[["stay_id", "age"]].rename(columns={"age": "swift"}).to_csv(
        tmp_path / "given.csv", index=False
    )

    show_results(study)
    assert re.search(r"swift +score +0\.9\d\d±", capsys.readouterr().out)
    arguments = ["evaluate", str(study.path), "--data", str(other.path)]
    assert "SOFA" in CliRunner().invoke(main, arguments).output
    findings = rra_ray.evaluate(study, scores=tmp_path / "given.csv")
    test = stays.query("split == 'test'")
    for name, column in {"swift": "swift", "swift (supplied)": "age"}.items():
        expected = roc_auc_score(test["label"], test[column])
        assert findings.final.auc(name).value == pytest.approx(expected)
    tables = (study.path / "report/tables").glob("variants-*.csv")
    compared = {file.stem.split("-")[1]: set(pd.read_csv(file).Model) for file in tables}
    ours = {"always no", "blind", "SWIFT", "SWIFT (supplied)"}
    expected = dict.fromkeys(["validation", "outer", "test"], ours)
    assert compared == expected | {"other": {"always no", "blind", "SWIFT", "SOFA"}}
    page = (study.path / "report.html").read_text()
    assert "compared with SWIFT, as at the time of prediction" in page
    assert "SWIFT was made up. In the other dataset other, SOFA was too." in page
