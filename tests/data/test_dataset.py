import json
import shutil
import signal
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

from rra_ray import Dataset, UserError, prepare
from rra_ray.parquet import parquet_bytes, read_parquet
from tests.data.made_up_mimic import HEART_RATE, Stay, at, build, by_stay, chart, tables


def simulated(out, **options):
    return prepare("simulated", out=out, **{"stays": 60, "hours": 6} | options)


@pytest.fixture
def dataset(tmp_path):
    return simulated(tmp_path / "out")


def test_the_files_follow_the_format(dataset):
    table, manifest = dataset.read(), dataset.manifest
    assert table.schema.field("label").type == pa.int8()
    assert table["stay_id"].to_pylist() == sorted(table["stay_id"].to_pylist())
    assert sum(table["label"].to_pylist()) == manifest.positives
    assert len(dataset.read("test", ["age"])) == manifest.test_stays
    for channel in manifest.channels:
        hours = table[channel.name].combine_chunks()
        assert hours.type.value_type == pa.float32()
        assert set(hours.value_lengths().to_pylist()) == {6}
        if channel.levels:
            assert set(hours.flatten().to_pylist()) <= {None, *channel.levels}
    assert dataset.path.stat().st_mode & 0o777 == 0o700


def test_many_stays_span_files_in_order_under_one_fingerprint(tmp_path, monkeypatch):
    ids = np.random.default_rng(0).permutation(2500) + 1
    stays = [Stay(id_, patient=id_) for id_ in ids]
    rows = [chart(HEART_RATE, at(3, "09:30"), 1 + id_ % 250, stay=id_) for id_ in ids]
    whole = build(tmp_path, tables(stays, rows), hours=2).manifest
    monkeypatch.setattr("rra_ray.data.grid.STAYS_PER_PART", 1000)
    monkeypatch.setattr("rra_ray.data.grid._READINGS_IN_MEMORY", 100)
    monkeypatch.setattr("rra_ray.data.tables.file._BLOCK_BYTES", 20_000)
    dataset = build(tmp_path, tables(stays, rows), hours=2)
    assert len(dataset.files) == 3
    assert dataset.manifest.fingerprint == whole.fingerprint
    assert dataset.read()["stay_id"].to_pylist() == sorted(map(str, ids))
    assert by_stay(dataset, "heart_rate") == {id_: [None, 1 + id_ % 250] for id_ in ids}


def test_the_vocabulary_ignores_test_stays(tmp_path):
    stays = [Stay(id_, patient=id_) for id_ in range(1, 150)]
    splits = by_stay(build(tmp_path, tables(stays)), "split")
    for stay in stays:
        stay.codes = ("111",) if splits[stay.id] == "test" else ("222",)
    manifest = build(tmp_path, tables(stays)).manifest
    assert manifest.test_stays >= 5
    assert manifest.codes == ("ICD9:222",)


def flip_a_page(content):
    return content[:200] + bytes([content[200] ^ 0xFF]) + content[201:]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (None, "is missing"),
        (lambda content: content[:-9], "is not the file"),
        (flip_a_page, "damaged"),
    ],
)
def test_a_missing_or_damaged_part_is_named(dataset, damage, message):
    (file,) = dataset.files
    file.write_bytes(damage(file.read_bytes())) if damage else file.unlink()
    with pytest.raises(UserError, match=f"part-00000.parquet .*{message}"):
        dataset.read()


def test_any_parquet_file_of_ours_shows_damage(tmp_path):
    content = parquet_bytes(pa.table({"risk": np.random.default_rng(0).random(500)}))
    (tmp_path / "risks.parquet").write_bytes(flip_a_page(content))
    with pytest.raises(UserError, match="is damaged"):
        read_parquet(tmp_path / "risks.parquet")


def test_a_stray_copy_of_a_part_is_not_read_as_more_stays(dataset):
    shutil.copytree(dataset.path / "stays", dataset.path / "stays" / "backup")
    with pytest.raises(UserError, match=r"backup/part-00000\.parquet is not the file"):
        dataset.read()


@pytest.mark.parametrize("name", ["manifest.json", "stays", "stays/part-00000.parquet"])
def test_a_dataset_cannot_link_to_other_files(dataset, tmp_path, name):
    (dataset.path / name).symlink_to((dataset.path / name).rename(tmp_path / "private"))
    with pytest.raises(UserError, match="is a link"):
        Dataset(dataset.path).read()


def test_a_manifest_cannot_name_a_file_elsewhere(dataset):
    file = dataset.path / "manifest.json"
    file.write_text(file.read_text().replace("part-00000", "../../part-00000"))
    with pytest.raises(UserError, match="should match pattern"):
        Dataset(dataset.path)


def test_a_folder_that_cannot_be_written_is_a_user_error(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match=r"Could not prepare .*file/out: .*Not a directory"):
        simulated(tmp_path / "file" / "out")


def test_a_mount_point_is_refused_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setattr("pathlib.Path.is_mount", lambda path: path == tmp_path)
    with pytest.raises(UserError, match="is a mount point"):
        simulated(tmp_path)


def test_a_newer_format_is_refused(dataset):
    (dataset.path / "manifest.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(UserError, match="format version 99"):
        Dataset(dataset.path)


@pytest.mark.parametrize("name", ["notes.txt", "manifest.json", "stays/mine.parquet"])
def test_a_folder_that_is_no_dataset_is_never_replaced(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("{}")
    with pytest.raises(UserError, match="is not a dataset"):
        simulated(tmp_path)
    assert (tmp_path / name).read_text() == "{}"


def test_a_users_file_inside_a_dataset_is_never_deleted(dataset):
    (dataset.path / "risks.csv").write_text("mine")
    with pytest.raises(UserError, match=r"would delete .*risks\.csv"):
        simulated(dataset.path)


def test_an_interrupted_run_leaves_the_old_dataset_alone(dataset):
    def interrupt(step, done, total):
        if done:
            raise KeyboardInterrupt

    before = dataset.read()
    with pytest.raises(KeyboardInterrupt):
        simulated(dataset.path, seed=1, progress=interrupt)
    assert Dataset(dataset.path).read().equals(before)
    assert list(dataset.path.parent.iterdir()) == [dataset.path]


def test_a_killed_run_harms_nothing_and_the_next_tidies_up(dataset):
    script = (
        "import os, sys; from rra_ray import prepare; prepare('simulated', out=sys.argv[1], "
        "progress=lambda step, done, total: done and os.kill(os.getpid(), 9))"
    )
    before = dataset.read()
    assert (
        subprocess.run([sys.executable, "-c", script, dataset.path]).returncode == -signal.SIGKILL
    )
    assert Dataset(dataset.path).read().equals(before)
    assert simulated(dataset.path, stays=5).manifest.stays == 5
    assert list(dataset.path.parent.iterdir()) == [dataset.path]


def test_two_runs_cannot_write_one_folder(tmp_path):
    def compete(step, done, total):
        with pytest.raises(UserError, match="is writing"):
            simulated(tmp_path / "out", stays=5)

    assert simulated(tmp_path / "out", progress=compete).manifest.stays == 60
