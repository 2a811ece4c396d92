import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner

import rra_ray
from rra_ray.cli import main
from rra_ray.commands.status import status
from rra_ray.errors import nearest
from rra_ray.study.lock import study_lock
from tests.cli.test_start import BIN
from tests.commands.test_calibration import VERSION_1


def run(*words, code=0):
    result = CliRunner().invoke(main, list(map(str, words)))
    assert result.exit_code == code, result.output
    return result.output


@pytest.fixture
def begun(unscored):
    """One trial has finished, one is in its second epoch, and two have not started."""
    for name in ("network-001", "blind-000"):
        shutil.rmtree(unscored.files.runs / name)
    run = unscored.runs["network-000/seed-0"]
    epochs = [e.model_copy(update={"seconds": 10, "ended_at": 10 * e.epoch}) for e in run.epochs]
    run = run.model_copy(update={"status": "running", "epochs": epochs[:2]})
    unscored.files.run_record(run.key).write_text(run.model_dump_json())
    for file in (unscored.files.model_card, unscored.files.trials_table):
        file.unlink()
    return unscored.path


def test_a_study_under_way_is_running_only_while_its_lock_is_held(begun):
    with study_lock(begun):
        overview, shown = status(begun), run("status", begun)
    assert (overview.state, overview.best.first.trial) == ("running", "logistic-000")
    assert overview.trials == {"finished": 1, "running": 1, "waiting": 2}
    assert overview.seconds_left == pytest.approx(20, abs=1)
    assert "1 finished, 1 running, 2 waiting" in shown and "about 20 s" in shown
    assert status(begun).trials == {"finished": 1, "interrupted": 1, "waiting": 2}
    assert f"Next: rra-ray tune {begun}" in run("status", begun)


def test_other_commands_say_that_a_study_is_running(begun, cohort, tmp_path):
    with study_lock(begun):
        for words in (["report"], ["evaluate"], ["explain"]):
            assert "is running" in run(*words, begun, code=1)
        assert "is running" in run(
            "predict", begun, cohort.path, "--out", tmp_path / "r.csv", code=1
        )
        with pytest.raises(rra_ray.UserError, match="is running"):
            rra_ray.Study(begun).trials  # noqa: B018


def test_every_study_in_the_folder_is_listed_beside_a_damaged_one(
    searched, finished, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    assert "holds none" in run("status", code=1)
    copies = {"a": searched.path, "b": searched.path, "c": finished.path, "d": VERSION_1 / "study"}
    for name, path in copies.items():
        shutil.copytree(path, tmp_path / "runs" / name)
    (tmp_path / "runs/a/trials/blind-000/seed-0/run.json").write_text("{")
    shown = run("status", code=1)
    for words in ("runs/b: finished", "evaluate runs/b", "runs/c: evaluated", "runs/d: outdated"):
        assert words in shown
    assert "run.json is damaged" in shown and "SIMULATED" in shown


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("train.max_epoch", "one is 'train.max_epochs'"),
        ("train.epochs", "one is 'train.max_epochs'"),
        ("train.rl", "one is 'train.lr'"),
        ("train.width", "one is 'model.width'"),
        ("Model.Width", "one is 'model.width'"),
        ("train.momentum", "ones are train.lr, train.max_epochs."),
        ("scheduler", "ones are train.lr, train.max_epochs, model.width."),
    ],
)
def test_only_a_name_that_is_near_is_suggested(word, expected):
    assert expected in nearest(word, ["train.lr", "train.max_epochs", "model.width"])


def test_it_waits_for_no_library_that_only_fitting_needs(begun):
    command = [sys.executable, "-X", "importtime", BIN / "rra-ray", "status", begun]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert imported & {"pandas", "torch", "ray", "sklearn", "scipy.optimize"} == {"pandas"}
