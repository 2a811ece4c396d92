import gc
import os
import shutil
from functools import cache
from pathlib import Path

import pytest
import torch
from hypothesis import HealthCheck, settings

import rra_ray
from rra_ray.data.prepare import prepare
from rra_ray.study import identity
from tests.commands.building import BLIND, LOGISTIC, build_study

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# No test may reach a developer's own cluster, data or cloud account.
os.environ |= {"RAY_ADDRESS": "local", "AWS_EC2_METADATA_DISABLED": "true"}
for name in ("RRA_DATA", "RRA_RUNS"):
    os.environ.pop(name, None)

# The tests write many thousands of small files, none of which need outlast a power cut.
os.fsync = lambda _: None
# It reads the list of files of every installed package, and no test installs one.
identity.packages_distributions = cache(identity.packages_distributions)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What is imported lives to the end, so the garbage collector need never search it."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.fixture(scope="session")
def real_data():
    if "RRA_TEST_DATA" not in os.environ:
        pytest.skip("set RRA_TEST_DATA to a folder of the open ICU datasets")
    return Path(os.environ["RRA_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """A small simulated dataset with a short window."""
    return prepare("simulated", out=tmp_path_factory.mktemp("data") / "small", stays=300, hours=12)


@pytest.fixture(scope="session")
def cohort(tmp_path_factory):
    """Large enough for a test split with more than ten positive stays."""
    out = tmp_path_factory.mktemp("cohort") / "data"
    return prepare("simulated", out=out, stays=2000, hours=6)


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
def unscored(searched, tmp_path, monkeypatch):
    """A copy to write to, with a log of uses of its own."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return rra_ray.Study(shutil.copytree(searched.path, tmp_path / "study"))


@pytest.fixture(scope="session")
def finished(searched, tmp_path_factory):
    """Evaluated and explained."""
    folder = tmp_path_factory.mktemp("finished")
    path = shutil.copytree(searched.path, folder / "study")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(folder / "state"))
        with pytest.MonkeyPatch.context() as once:
            once.setattr("rra_ray.reporting.build.write_report", lambda *_: None)
            rra_ray.evaluate(path)
        rra_ray.explain(path, traces=folder / "traces.svg")
    return rra_ray.Study(path)


@pytest.fixture
def undrawn(monkeypatch):
    """Figures take most of a report's time, and most tests read only its words."""
    monkeypatch.setattr("rra_ray.reporting.build.export", lambda *_: {"svg": b""})


@pytest.fixture(scope="session", autouse=True)
def own_state_folder(tmp_path_factory):
    """Uses of a test split are logged there."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")
