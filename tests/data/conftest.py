import pytest

from tests.data.made_up_export import Export


@pytest.fixture
def export(tmp_path):
    return Export(tmp_path)


@pytest.fixture(scope="session")
def clean(tmp_path_factory):
    """The manifest of the example export, unedited."""
    return Export(tmp_path_factory.mktemp("clean")).prepare().manifest
