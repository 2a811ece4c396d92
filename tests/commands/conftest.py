import pytest


@pytest.fixture(autouse=True)
def own_log_of_uses(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
