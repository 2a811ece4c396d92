"""A study, its dataset and its model as format version 1 stored them, on simulated stays.

Every later release must open these files whole. Add a folder for a new version; never rewrite one.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import rra_ray

VERSION_1 = Path(__file__).parent / "version-1"


def test_version_1_opens_and_predicts_as_it_did(tmp_path):
    study = rra_ray.Study(shutil.copytree(VERSION_1 / "study", tmp_path / "study"))
    risks = rra_ray.predict(study, study.dataset())
    expected = pd.read_csv(VERSION_1 / "risks.csv", dtype={"stay_id": str})
    assert list(risks.stay_id) == list(expected.stay_id)
    assert list(risks.risk) == pytest.approx(list(expected.risk), abs=1e-4)
    assert list(study.trials.variant) == ["network", "logistic", "lightgbm"]
    rra_ray.evaluate(study)
    assert set(rra_ray.Study(study.path).folds.query("split == 'test'").trial) == set(
        study.trials.trial
    )
