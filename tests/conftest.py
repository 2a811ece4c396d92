import os
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from rra_ray.data.prepare import prepare

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

# No test may reach a developer's own cluster, data or cloud account.
os.environ |= {"RAY_ADDRESS": "local", "AWS_EC2_METADATA_DISABLED": "true"}
for name in ("RRA_DATA", "RRA_RUNS"):
    os.environ.pop(name, None)


@pytest.fixture(scope="session")
def real_data():
    if "RRA_TEST_DATA" not in os.environ:
        pytest.skip("set RRA_TEST_DATA to a folder of the open ICU datasets")
    return Path(os.environ["RRA_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """A small simulated dataset with a short window."""
    return prepare("simulated", out=tmp_path_factory.mktemp("data") / "small", stays=300, hours=12)


@pytest.fixture(scope="session", autouse=True)
def own_state_folder(tmp_path_factory):
    """Uses of a test split are logged there."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")
