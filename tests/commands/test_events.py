import pytest
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from tensorboard.plugins.hparams.metadata import parse_session_start_info_plugin_data

from rra_ray.storage import remove_folder
from rra_ray.study.events import events_folder, write_events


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
