import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    if "RRA_TEST_DATA" not in os.environ:
        pytest.skip("set RRA_TEST_DATA to a folder of the open ICU datasets")
    return Path(os.environ["RRA_TEST_DATA"]).resolve()
