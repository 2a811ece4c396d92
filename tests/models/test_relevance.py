"""The table of which settings matter, against the models that are built."""

import shutil
from pathlib import Path
from random import Random

import numpy as np
import pytest
import torch
import yaml

from rra_ray.config.kinds import KINDS
from rra_ray.config.model import FUSIONS, STATIC_ENCODERS, TEMPORAL_ENCODERS, ModelSettings
from rra_ray.config.space import SearchSpace
from rra_ray.data.code_vectors import read_code_vectors
from rra_ray.data.features import encode
from rra_ray.models.build import resolve
from rra_ray.models.classical.classifier import Sample
from rra_ray.models.codes import load_code_vectors
from rra_ray.models.ramps import RampScaler
from rra_ray.models.risk_model import RiskModel
from rra_ray.study.plan import planned_runs
from rra_ray.study.study import Study
from rra_ray.study.tables import write_tables
from rra_ray.training.classical import training_summariser

# Each setting's value in the base, then others.
VALUES = {
    "static": ("dnn", "mcn"),
    "temporal": ("gru", "cnn"),
    "continuous": (None, "lstm", "gru"),
    "discrete": (None, "lstm", "gru"),
    "fusion": ("concat", "saf"),
    "width": (8, 6),
    "heads": (1, 2),
    "layers": (1, 2),
    "feed_forward": (4, 3),
    "head_width": (16, 12),
    "dropout": (0, 0.5),
    "per_channel": (False, True),
    "hours_per_token": (1, 2),
    "ramps": (2, 3),
    "units": (4, 6),
    "filters": (8, 9),
    "kernels": ([2], [3]),
    "filter_dropout": (0, 0.5),
    "code_width": (2, 3),
    "code_embeddings": (None, "vectors.txt"),
    "summary": ("basic", "rich"),
    "penalty": ("l2", "l1"),
    "c": (1, 0.1),
    "smoothing": (0.1, 1),
    "trees": (3, 4),
    "leaves": (4, 2),
    "min_leaf": (2, 9),
    "shrinkage": (0.1, 0.5),
    "feature_share": (0.9, 0.2),
    "random_splits": (False, True),
}
CHANNELS = ["heart_rate", "glucose", "gcs_eye", "gcs_motor"]
INPUTS = [{"codes": True}, {"chart": False}, {"demographics": False}]


def composed(seed):
    draw = Random(seed).choice
    encoders = [draw([None, draw(TEMPORAL_ENCODERS)]) for _ in range(2)]
    parts = {"temporal": TEMPORAL_ENCODERS[seed % 5], "fusion": FUSIONS[(seed + seed // 5) % 5]}
    by_type = dict(zip(["continuous", "discrete"], encoders, strict=True)) if seed > 4 else {}
    return {"static": draw(STATIC_ENCODERS)} | parts | by_type


def outputs(settings, schema, features, labels):
    if settings.model.classical:
        sample = Sample(training_summariser(settings, schema)(features), labels)
        return resolve(settings.model.kind).fit(settings.model, sample, 0).logits(sample.summaries)
    torch.manual_seed(0)
    model, tensors = RiskModel(settings, schema), features.take(slice(6)).map(torch.tensor)
    load_code_vectors([model], settings.model, read_code_vectors(settings, schema))
    if isinstance(model.scaler, RampScaler):
        model.scaler.fit(tensors)
    else:
        model.scaler.fit(model.scaler.moments(tensors, torch.arange(6)))
    return model(tensors).numpy(force=True)


def test_every_model_setting_is_tried():
    assert {*VALUES, "kind", "options"} == set(ModelSettings.model_fields)


@pytest.mark.parametrize(
    ("model", "inputs"),
    [({"kind": kind}, own) for kind in KINDS for own in INPUTS[: 3 if kind == "smtaformer" else 2]]
    + [(composed(seed), {}) for seed in range(15)],
    ids=str,
)
def test_a_setting_is_searched_just_where_it_changes_the_model(
    model, inputs, simulated, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    Path("vectors.txt").write_text("SIM:RISK 1 2")
    base = {key: first for key, (first, *_) in VALUES.items()} | model
    plain = SearchSpace(
        name="a", model=base, inputs=inputs | {"channels": CHANNELS, "last_hours": 6}
    )
    stays, schema = simulated.sample(60), simulated.manifest.columns
    data = schema, encode(stays, schema, plain.inputs), stays["label"].to_numpy()
    expected = outputs(plain, *data)
    for key, tried in VALUES.items():
        if "kind" not in model and key not in KINDS["smtaformer"].reads.split():
            continue
        others = [own for own in tried if own != base[key]]
        choice = [base[key], *others]
        space = SearchSpace(**dict(plain) | {"search": {f"model.{key}": {"choice": choice}}})
        changed = (outputs(space.settings("base", {f"model.{key}": own}), *data) for own in others)
        matters = any(not np.array_equal(own, expected) for own in changed)
        assert space.trial_count("base") == (len(choice) if matters else 1), key


def test_a_setting_that_matters_in_some_trials_or_to_own_code_is_searched():
    def searched(model, **search):
        search = {"heads": [1, 2], "options.size": [1, 2]} | search
        search = {f"model.{key}": {"choice": choice} for key, choice in search.items()}
        model = {"temporal": "lstm", "fusion": "concat"} | model
        space = SearchSpace(name="a", model=model, search=search)
        return {key.removeprefix("model.") for key in space.searched_in("base")}

    assert searched({}) == set()
    assert searched({}, fusion=["cgrn", "saf"]) == {"fusion", "heads"}
    assert searched({}, kind=["smtaformer", "lstm"]) == {"kind"}
    assert searched({"fusion": "a:B"}) == searched({"kind": "a:B"}) == {"heads", "options.size"}


def test_a_stored_study_that_searched_an_idle_setting_keeps_its_trials_and_plan(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "stored/version-1/study", tmp_path / "s")
    record = yaml.safe_load((folder / "study.yaml").read_text())
    record["settings"]["variants"]["network"]["search"] = {"model.code_width": {"choice": [3, 5]}}
    record["settings"]["trials"] = 2
    (folder / "study.yaml").write_text(yaml.safe_dump(record, sort_keys=False))

    def planned(study):
        return sum(run.variant == "network" for run in planned_runs(study.space))

    study = Study(folder)
    assert planned(study) == 1
    run = study.runs["network-000/seed-0"].model_copy(update={"searched": {"model.code_width": 5}})
    (folder / "trials" / run.key / "run.json").write_text(run.model_dump_json())
    study = Study(folder)
    assert planned(study) == 2
    write_tables(study)
    assert study.trials["model.code_width"][0] == 5


KINDS_AND_C = {"model.kind": {"choice": ["lstm", "logistic"]}, "model.c": {"choice": [1, 2, 3]}}


@pytest.mark.parametrize("method", ["grid", "random", "tpe"])
def test_a_kind_is_not_repeated_for_a_setting_that_only_another_reads(method):
    space = SearchSpace(name="a", search=KINDS_AND_C, method=method)
    drawn = [space.sample("base", run.index) for run in planned_runs(space)]
    assert len(drawn) == 4
    assert sorted(own["model.c"] for own in drawn if own["model.kind"] != "lstm") == [1, 2, 3]


@pytest.mark.parametrize(("stored", "planned"), [(2, 4), (3, 6)])
def test_a_stored_grid_keeps_its_numbering_once_it_has_repeated_a_trial(tmp_path, stored, planned):
    folder = shutil.copytree(Path(__file__).parents[1] / "stored/version-1/study", tmp_path / "s")
    record = yaml.safe_load((folder / "study.yaml").read_text())
    record["settings"] |= {"method": "grid", "search": {}}
    record["settings"]["variants"]["network"] = {"search": KINDS_AND_C}
    (folder / "study.yaml").write_text(yaml.safe_dump(record, sort_keys=False))
    first = Study(folder).runs["network-000/seed-0"]
    grid = [{"model.c": c, "model.kind": kind} for c in (1, 2) for kind in ("lstm", "logistic")]
    for index, searched in enumerate(grid[:stored]):
        run = first.model_copy(update={"index": index, "searched": searched})
        (folder / "trials" / run.key).mkdir(parents=True, exist_ok=True)
        (folder / "trials" / run.key / "run.json").write_text(run.model_dump_json())
    space = Study(folder).space
    assert space.trial_count("network") == planned
    assert [space.sample("network", index) for index in range(stored)] == grid[:stored]
