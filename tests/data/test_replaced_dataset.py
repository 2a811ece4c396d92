"""A dataset that is prepared again is never read under the manifest that was opened."""

import pickle
import shutil

import pytest

import rra_ray
from rra_ray import UserError
from rra_ray.data import dataset as module
from rra_ray.parquet import parquet_bytes


@pytest.fixture(autouse=True)
def parts_of_equal_size(monkeypatch):
    def padded(table):
        content = parquet_bytes(table)
        footer = 8 + int.from_bytes(content[-8:-4], "little")
        return content[:-footer].ljust(100_000 - footer) + content[-footer:]

    monkeypatch.setattr("rra_ray.data.writer.parquet_bytes", padded)


def prepare(folder, seed):
    return rra_ray.prepare("simulated", out=folder / "data", stays=50, hours=4, seed=seed)


@pytest.mark.parametrize(
    "use",
    [
        lambda dataset: dataset.read(),
        lambda dataset: dataset.sample(4),
        lambda dataset: dataset.copy_to(dataset.path.with_name("copy")),
        lambda dataset: pickle.loads(pickle.dumps(dataset)).read("development", ["label"]),
    ],
)
def test_parts_of_equal_size_are_told_apart(tmp_path, use):
    old, new = prepare(tmp_path, 0), prepare(tmp_path, 1)
    assert old.manifest.parts == new.manifest.parts
    with pytest.raises(UserError, match="prepared again"):
        use(old)
    assert not (tmp_path / "copy/manifest.json").exists()


def test_a_change_in_the_middle_of_a_read_is_noticed(tmp_path, monkeypatch):
    old, open_parquet = prepare(tmp_path, 0), module.open_parquet
    monkeypatch.setattr(module, "open_parquet", lambda f: prepare(tmp_path, 1) and open_parquet(f))
    with pytest.raises(UserError, match="prepared again"):
        old.read()


def test_the_same_stays_prepared_again_are_read_and_removed_ones_are_named(tmp_path):
    old = prepare(tmp_path, 0)
    assert prepare(tmp_path, 0).read().equals(old.read())
    shutil.rmtree(old.path)
    with pytest.raises(UserError, match="or moved"):
        old.read()
