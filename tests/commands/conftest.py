import shutil

import pytest

import rra_ray
from tests.commands.building import BLIND, LOGISTIC, build_study


@pytest.fixture(autouse=True)
def own_log_of_uses(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture(scope="session")
def cohort(tmp_path_factory):
    """Large enough for a test split with more than ten positive stays."""
    out = tmp_path_factory.mktemp("cohort") / "data"
    return rra_ray.prepare("simulated", out=out, stays=2000, hours=6)


@pytest.fixture(scope="session")
def searched(tmp_path_factory, cohort):
    """A classical model, a small network with a pruned trial, and a model without the signal."""
    network = {"search": {"train.lr": {"choice": [0.01, 0.02]}}}
    return build_study(
        tmp_path_factory.mktemp("searched") / "study",
        cohort,
        pruned=lambda run: run.index == 1,
        model={"width": 8, "heads": 2, "layers": 1, "fusion": "saf"},
        train={"max_epochs": 4, "batch_size": 128, "class_weight": "balanced"},
        variants={"logistic": LOGISTIC, "network": network, "blind": BLIND},
    )


@pytest.fixture
def unscored(searched, tmp_path):
    """A copy to write to."""
    return rra_ray.Study(shutil.copytree(searched.path, tmp_path / "study"))


@pytest.fixture(scope="session")
def finished(searched, tmp_path_factory):
    """Evaluated and explained."""
    folder = tmp_path_factory.mktemp("finished")
    path = shutil.copytree(searched.path, folder / "study")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(folder / "state"))
        rra_ray.evaluate(path)
        rra_ray.explain(path, traces=folder / "traces.svg")
    return rra_ray.Study(path)


@pytest.fixture
def undrawn(monkeypatch):
    """Figures take most of a report's time, and most tests read only its words."""
    monkeypatch.setattr("rra_ray.reporting.build.export", lambda *_: {"svg": b""})
