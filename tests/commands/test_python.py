"""The Python functions on each other's results, with `tune` training in this process."""

import importlib
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import rra_ray
from rra_ray import Study, UserError
from rra_ray.cli import main
from rra_ray.study.held_out import TEST, HeldOut
from rra_ray.study.plan import next_runs
from tests.commands.building import BLIND, train_study
from tests.notebook import new_kernel

NET = """
from torch import nn
class Net(nn.Module):
    def __init__(self, settings, layout):
        super().__init__()
        self.out = nn.Linear(layout.series_width, 1)
    def forward(self, inputs):
        return 1 * self.out(inputs.series_BTF.mean(1)).squeeze(1)
"""
EDITED = NET.replace("1 *", "2 *")


def space(net):
    train = {"max_epochs": 3, "lr": 0.1}
    return {"folds": 2, "train": train, "variants": {"mine": {"model.kind": net}, "blind": BLIND}}


@pytest.fixture
def trained(monkeypatch, tmp_path):
    """The variants that each search has trained."""
    searches = []

    def search(request, *_):
        if request.dry_run:
            return {run.variant for run in next_runs(request.space, request.recorded)}
        study = Study(request.study, trust_code=True)
        searches.append({run.variant for run in next_runs(study.space, study.runs)})
        train_study(study, request.dataset)

    monkeypatch.setattr("rra_ray.commands.tune.run_driver", search)
    monkeypatch.setattr("rra_ray.reporting.build.write_report", lambda *_, **__: None)
    monkeypatch.chdir(tmp_path)
    return searches


@pytest.fixture
def define(monkeypatch):
    return lambda cell: new_kernel(monkeypatch)(cell).Net


def forget_this_process(monkeypatch):
    monkeypatch.setattr("rra_ray.study.study._VOUCHED", {})
    for name in [name for name in sys.modules if name.startswith("notebook_")]:
        Path(sys.modules.pop(name).__file__).unlink()


@pytest.mark.parametrize("out", [None, "study"])
def test_an_edit_trains_only_its_variant_and_loses_nothing(simulated, trained, define, out, caplog):
    first = rra_ray.tune(space(define(NET)), simulated, out=out)
    risks = rra_ray.predict(first, simulated)["risk"]
    rra_ray.evaluate(first)
    assert rra_ray.tune(space(define(NET)), simulated, out=out).path == first.path
    assert rra_ray.dry_run(space(define(EDITED)), simulated, out=out) == {"mine"}

    second = rra_ray.tune(space(define(EDITED)), simulated, out=out)
    assert trained == [{"mine", "blind"}, {"mine"}] and len(second.trials) == 2
    assert not rra_ray.predict(second, simulated)["risk"].equals(risks)
    assert rra_ray.status(second).state == "finished"
    (earlier,) = list(second.files.earlier.iterdir()) if out else [first.path]
    assert str(earlier) in caplog.text
    assert rra_ray.predict(earlier, simulated, trust_code=True)["risk"].equals(risks)
    assert HeldOut(Study(earlier), TEST).record.selection

    undone = rra_ray.tune(space(define(NET)), simulated, out=out)
    assert not any(trained[2:])
    assert rra_ray.predict(undone, simulated)["risk"].equals(risks)


def test_other_settings_lend_no_trials(simulated, trained, define):
    rra_ray.tune(space(define(NET)), simulated)
    rra_ray.tune(space(define(EDITED)) | {"train": {"max_epochs": 2}}, simulated)
    assert trained[1] == {"mine", "blind"}


def test_an_edited_module_scores_as_edited_though_it_was_imported_before(
    simulated, trained, tmp_path, monkeypatch
):
    (file := tmp_path / "edited_net.py").write_text(NET)
    monkeypatch.syspath_prepend(tmp_path)
    net = importlib.import_module("edited_net").Net
    rra_ray.tune(space(net), simulated, out="study")
    file.write_text(NET + "    edited = True\n")
    study = rra_ray.tune(space(net), simulated, out="study")
    assert trained[1] == {"mine"} and rra_ray.load_model(study).modules[0].edited
    del sys.modules["edited_net"]


def test_stored_code_runs_elsewhere_only_if_trusted_and_whole(
    simulated, trained, define, monkeypatch
):
    path = rra_ray.tune(space(define(NET)), simulated).path
    risks = rra_ray.predict(path, simulated)
    forget_this_process(monkeypatch)
    for command in (rra_ray.load_model, rra_ray.tune, rra_ray.dry_run, rra_ray.evaluate):
        with pytest.raises(UserError, match="--trust-code"):
            command(path)
    assert not [name for name in sys.modules if name.startswith("notebook_")]
    assert rra_ray.predict(path, simulated, trust_code=True).equals(risks)
    (code,) = Study(path).files.code.iterdir()
    code.write_text(EDITED)
    with pytest.raises(UserError, match="has changed since"):
        rra_ray.load_model(path, trust_code=True)


def test_a_study_in_place_of_a_space_is_mended_and_extended(simulated, trained, monkeypatch):
    study = rra_ray.tune({"folds": 2, "variants": {"blind": BLIND}}, rra_ray.Dataset(simulated))
    study.files.model_card.unlink()
    monkeypatch.setenv("RRA_DATA", "elsewhere")
    words = ["tune", str(study.path), "--set", "variants.new={model.kind: naive_bayes}"]
    assert CliRunner().invoke(main, words, catch_exceptions=False).exit_code == 0
    assert trained == [{"blind"}, {"new"}]
    assert rra_ray.status(rra_ray.tune(Study(study))).state == "finished"


def test_a_demo_whose_stays_are_lost_is_mended_from_its_folder(trained):
    study = rra_ray.tune({"folds": 2, "model.kind": "logistic", "demo": {"stays": 200}})
    shutil.rmtree(study.files.demo_dataset)
    assert len(rra_ray.tune(study).dataset().read()) == 200


def test_swapped_arguments_are_named(searched, cohort):
    with pytest.raises(UserError, match="A Dataset does not go here"):
        rra_ray.predict(cohort, searched)


def test_evaluate_takes_the_frame_of_predict(unscored, cohort, undrawn):
    risks = rra_ray.predict(unscored, cohort, reasons=1)
    (pair,) = rra_ray.evaluate(unscored, scores=risks).final_comparisons
    assert (pair.second, pair.difference[0]) == ("risk", 0)


def as_arrays(dataset):
    stays, own = dataset.read().to_pandas(), dataset.manifest
    series = np.stack([np.stack(stays[channel.name]) for channel in own.channels], -1)
    return series, stays[[feature.name for feature in own.static]]


def test_a_loaded_model_gives_the_risks_of_predict(cohort, trained):
    variants = {
        "trees": {"model.kind": "lightgbm", "model.trees": 20},
        "net": {"model.kind": "lstm"},
    }
    train = {"max_epochs": 2, "lr": 0.03, "batch_size": 128}
    study = rra_ray.tune(
        {"folds": 2, "final": "stack", "train": train, "variants": variants}, cohort
    )
    risks, model = rra_ray.predict(study, cohort)["risk"].to_numpy(), rra_ray.load_model(study)
    shutil.rmtree(study.path)
    series, static = as_arrays(cohort)
    assert np.array_equal(model.predict(series, static=static), risks)
    backwards = {"channels": model.channels[::-1], "static": static.iloc[7:8, ::-1]}
    assert model.predict(series[7:8, :, ::-1], **backwards) == pytest.approx(risks[7], rel=1e-5)
    assert [type(own).__name__ for own in model.estimators] == ["Booster"] * 2
    assert [type(own).__name__ for own in model.modules] == ["SequenceNetwork"] * 2


def test_a_loaded_model_names_what_it_cannot_read(searched, cohort):
    model, (series, static) = rra_ray.load_model(searched), as_arrays(cohort)
    units = dict.fromkeys(model.channels, "furlongs")
    for arguments, message in [
        ({"series": series[:, :3], "static": static}, "3 hours a stay, not 6"),
        ({"static": static}, "lacks the channels"),
        ({"series": series}, "static lacks age"),
        ({"series": series, "static": static, "channels": units}, "is in 'furlongs'"),
        ({"series": series + 0.5, "static": static}, "takes other values than"),
        ({"series": series, "statics": static}, "no argument 'statics'"),
    ]:
        with pytest.raises(UserError, match=message):
            model.predict(**arguments)
    with pytest.warns(UserWarning, match="has no age"):
        model.predict(series, static=static.drop(columns="age"))


def test_results_show_as_tables_with_names_escaped_and_no_stay(trained):
    rng, name = np.random.default_rng(0), "<b>x"
    static = pd.DataFrame({"a": rng.normal(size=600), "b": rng.normal(size=600)})
    ids = [f"stay{number}" for number in range(600)]
    given = {"static": static, "stay_ids": ids, "label_meaning": name, "simulated": True}
    data = rra_ray.from_arrays(None, static["a"] > rng.normal(size=600), **given, out="data")
    study = rra_ray.tune({"folds": 2, "variants": {name: {"model.kind": "logistic"}}}, data)
    preview = rra_ray.commands.tune.Preview(study.path, list(study.runs.values()), "here", 1, 2, "")
    results = [data, study, preview, rra_ray.status(study), rra_ray.load_model(study)]
    for result in [*results, rra_ray.evaluate(study), rra_ray.explain(study)]:
        shown = result._repr_mimebundle_()
        assert "<table" in shown["text/html"] and name in shown["text/plain"]
        assert name not in shown["text/html"] and "&lt;b&gt;x" in shown["text/html"]
        assert not any(stay in f"{shown}{result!r}" for stay in ids)
