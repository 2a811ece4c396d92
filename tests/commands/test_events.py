import shutil
from pathlib import Path

import pytest
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from tensorboard.plugins.hparams.metadata import parse_session_start_info_plugin_data

import rra_ray
from rra_ray.config.yaml_file import parse_yaml
from rra_ray.storage import remove_folder
from rra_ray.study.events import events_folder, refresh_events, write_events
from tests.commands.building import LOGISTIC, build_study

STORED = Path(__file__).parents[1] / "stored"


def read(study, run):
    """The run's curves by tag, and its row of the HParams table."""
    events = EventAccumulator(str(events_folder(study, run))).Reload()
    (content,) = events.PluginTagToContent("hparams").values()
    row = parse_session_start_info_plugin_data(content).hparams
    curves = {
        tag: [point.tensor_proto.float_val[0] for point in events.Tensors(tag)]
        for tag in events.PluginTagToContent("scalars")
    }
    return curves, {key: getattr(value, value.WhichOneof("kind")) for key, value in row.items()}


def settings_shown(study, trial):
    _, row = read(study, study.runs[f"{trial}/seed-0"])
    return {key: value for key, value in row.items() if "." in key}


@pytest.fixture
def stored(tmp_path):
    return rra_ray.Study(shutil.copytree(STORED / "version-1-stack/study", tmp_path / "study"))


def test_each_fold_has_its_curves_and_its_best_figures_are_those_of_the_table(searched):
    for row in searched.folds.query("split == 'validation'").itertuples():
        run = searched.runs[f"{row.trial}/seed-0"]
        curves, _ = read(searched, run)
        best_epoch = int(curves[f"best/fold_epoch/{row.fold}"][-1])
        for name in ("auc", "accuracy", "precision", "recall"):
            curve = curves[f"fold_{name}/{row.fold}"]
            assert curve == pytest.approx([epoch.folds[row.fold][name] for epoch in run.epochs])
            assert curve[best_epoch - 1] == curves[f"best/fold_{name}/{row.fold}"][-1]
            assert curve[best_epoch - 1] == pytest.approx(getattr(row, name))


def test_a_stored_study_gains_the_curves_once_and_shows_only_what_varies(stored):
    refresh_events(stored)
    for row in stored.folds.query("split == 'validation'").itertuples():
        curves, _ = read(stored, stored.runs[f"{row.trial}/seed-0"])
        assert curves[f"best/fold_recall/{row.fold}"][-1] == pytest.approx(row.recall)
    assert settings_shown(stored, "lstm-000") == {"model.kind": "lstm", "train.lr": 0.03}
    assert settings_shown(stored, "tandem-000") == {"model.kind": "tandem", "train.lr": 0.02}
    assert settings_shown(stored, "svm-000") == {"model.kind": "svm"}
    written = {file: file.stat().st_ino for file in stored.files.curves.glob("*/*")}
    assert len(written) == len(stored.runs)
    refresh_events(rra_ray.Study(stored.path))
    assert {file: file.stat().st_ino for file in stored.files.curves.glob("*/*")} == written


def test_earlier_trials_show_what_a_later_variant_varies(simulated, tmp_path):
    variants = {"plain": LOGISTIC}
    study = build_study(tmp_path / "study", simulated, variants=variants)
    assert settings_shown(study, "plain-000") == {}
    variants["strict"] = LOGISTIC | {"model.c": 0.1}
    refresh_events(study := build_study(study.path, simulated, variants=variants))
    assert settings_shown(study, "plain-000") == {"model.c": 1}
    assert settings_shown(study, "strict-000") == {"model.c": 0.1}


def test_the_only_status_ever_written_is_the_last(unscored):
    """An open TensorBoard would keep an earlier one."""
    run = unscored.best_trials()["network"].first
    remove_folder(folder := events_folder(unscored, run))
    for epoch in range(1, len(run.epochs)):
        begun = run.model_copy(update={"status": "running", "epochs": run.epochs[:epoch]})
        write_events(unscored, begun)
        events = EventAccumulator(str(folder)).Reload()
        assert events.Tensors("best/auc")[-1].step == epoch
        assert "hparams" not in events.ActivePlugins()
    write_events(unscored, run)
    (content,) = EventAccumulator(str(folder)).Reload().PluginTagToContent("hparams").values()
    status = parse_session_start_info_plugin_data(content).hparams["status"]
    assert status.string_value == "finished"


@pytest.mark.parametrize("letter", ["a", "模"])
def test_long_names_leave_each_seed_a_folder_of_its_own(unscored, letter):
    unscored.space = unscored.space.model_copy(update={"seeds": 2})
    long = {"variant": letter * 60, "searched": {"inputs.channels": ["heart_rate"] * 20}}
    for seed in (0, 1):
        run = unscored.winner.first.model_copy(update=long | {"seed": seed})
        events_folder(unscored, run).mkdir()
    assert len(list(unscored.path.glob(f"curves/{letter * 60}-000*"))) == 2


def test_a_resumed_trial_keeps_its_folder_however_its_values_were_spelt(stored):
    run = stored.runs["lstm-000/seed-0"]
    fresh = run.model_copy(update={"searched": parse_yaml("train.lr: 3.0e-2", "the test")})
    assert events_folder(stored, fresh) == events_folder(stored, run)
