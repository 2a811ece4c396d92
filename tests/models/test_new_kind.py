"""The recipe of docs/contributing.md, followed to the letter."""

import re
import sys
from pathlib import Path
from types import ModuleType

import pytest
from sklearn.metrics import roc_auc_score

import rra_ray
from rra_ray.config.kinds import KINDS, Kind
from rra_ray.config.space import SearchSpace
from tests.commands.building import build_study

PAGE = Path(__file__).parents[2] / "docs/contributing.md"


@pytest.fixture
def toys(monkeypatch):
    section = PAGE.read_text().partition("## Adding a model kind")[2]
    source, lines = re.findall(r"```python\n(.*?)```", section, re.DOTALL)[:2]
    monkeypatch.setitem(
        sys.modules, "rra_ray.models.toy", module := ModuleType("rra_ray.models.toy")
    )
    exec(source, vars(module))
    for name, kind in eval(f"{{{lines}}}", {"Kind": Kind}).items():
        monkeypatch.setitem(KINDS, name, kind)


@pytest.mark.parametrize(("kind", "reads"), [("perceptron", "model.width"), ("ridge", "model.c")])
def test_one_file_and_one_line_add_a_kind(kind, reads, toys, cohort, tmp_path):
    search = {f"model.{key}": {"choice": [4, 8]} for key in ("width", "c", "heads", "trees")}
    space = {"model": {"kind": kind}, "train": {"max_epochs": 2, "lr": 0.02}, "search": search}
    assert list(SearchSpace(name="toy", **space).searched_in("base")) == [reads]
    study = build_study(tmp_path / "study", cohort, **space)
    # Opened afresh, it needs no trust in code.
    risks = rra_ray.predict(study.path, cohort.path).set_index("stay_id").risk
    stays = cohort.read().to_pandas()
    assert roc_auc_score(stays.label, risks[stays.stay_id]) > 0.7
