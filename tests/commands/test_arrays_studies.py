"""Studies of datasets from arrays, with series and without."""

import html

import numpy as np
import pandas as pd
import pytest
import torch

import rra_ray
from rra_ray import UserError
from rra_ray.analysis.overlap import find_overlap, why_not_external
from rra_ray.config.kinds import KINDS
from rra_ray.config.space import SearchSpace
from rra_ray.config.train import TrialSettings
from rra_ray.models.inputs import Scaler
from rra_ray.search.preflight import check_models
from rra_ray.study.uses import split_name
from tests.commands.building import LOGISTIC, build_study
from tests.helpers import TINY, tensors


def made_up(out, seed=0, rows=slice(None), hourly=True, blank=20, **options):
    rng = np.random.default_rng(seed)
    series = rng.normal(size=(400, 12, 3))
    static = pd.DataFrame(rng.normal(size=(400, 4)), columns=list("abcd"))
    static = static.assign(ward=rng.choice(["x", "y"], 400))
    labels = np.where(np.arange(400) < blank, np.nan, static["a"] + rng.normal(size=400) > 0)
    options |= {"static": static[rows], "label_meaning": "made up", "simulated": True}
    return rra_ray.from_arrays(series[rows] if hourly else None, labels[rows], out=out, **options)


@pytest.mark.parametrize("hourly", [True, False])
def test_row_numbers_name_nobody_but_equal_stays_are_found(tmp_path, hourly):
    own = made_up(tmp_path / "own", hourly=hourly)
    study = build_study(tmp_path / "study", own, variants={"logistic": LOGISTIC})

    other = made_up(tmp_path / "other", seed=1, hourly=hourly)
    overlap = find_overlap(study, other, other.read())
    assert not (overlap.trained | overlap.tested).any()
    assert why_not_external(own.manifest, other.manifest, overlap) is None
    assert split_name(other.manifest) != split_name(own.manifest)
    other_inputs = made_up(tmp_path / "again", hourly=not hourly)
    assert split_name(other_inputs.manifest) == split_name(own.manifest)

    copied = made_up(tmp_path / "copied", rows=slice(None, 99, -1), hourly=hourly)
    overlap = find_overlap(study, copied, copied.read())
    tested = np.array(own.read()["split"].to_pylist())[:99:-1] == "test"
    assert (list(overlap.tested), list(overlap.trained)) == (list(tested), list(~tested))


def test_a_channel_that_training_never_saw_cannot_move_a_network(tmp_path):
    def scaled(value):
        series = np.full((20, 2, 1), value)
        data = rra_ray.from_arrays(series, [0, 1] * 10, label_meaning="x", out=tmp_path / "data")
        return Scaler(data.manifest.columns, TrialSettings().inputs), tensors(data, TrialSettings())

    scaler, unmeasured = scaled(np.nan)
    scaler.fit(scaler.moments(unmeasured, torch.arange(10)))
    assert not scaler(scaled(35.0)[1]).series_BTF.any()


def test_each_kind_takes_data_without_series_or_is_refused_by_name(tmp_path):
    data = made_up(tmp_path / "data", hourly=False)

    def check(kinds):
        variants = {kind: {"model.kind": kind} for kind in kinds}
        return check_models(SearchSpace.parse({"name": "x", "variants": variants}, "test"), data)

    assert check(KINDS.keys() - {"cnn", "lstm_cnn"}) is not None
    for kind in ("cnn", "lstm_cnn"):
        with pytest.raises(UserError, match=f"Variant '{kind}': {kind} filters hourly series"):
            check([kind])


def test_every_command_works_without_series(tmp_path, undrawn):
    data = made_up(tmp_path / "data", hourly=False)
    variants = {"attentive": {"model": TINY}, "tandem": {"model.kind": "tandem"}}
    settings = {"final": "stack", "inputs": {"masks": True}, "train": {"max_epochs": 2, "lr": 0.02}}
    study = build_study(tmp_path / "study", data, variants=variants | {"lr": LOGISTIC}, **settings)
    assert len(rra_ray.predict(study, data)) == 400
    explanation = rra_ray.explain(study, variant="attentive")
    assert next(iter(explanation.models[0].permutation)) == "a"
    with pytest.raises(UserError, match="no hourly series"):
        rra_ray.explain(study, traces=tmp_path / "traces.svg")
    rra_ray.evaluate(study)
    # It has the study's row numbers, and three more labels.
    rra_ray.evaluate(study, made_up(tmp_path / "other", seed=1, hourly=False, blank=17))
    text = html.unescape(next(study.path.rglob("report.html")).read_text())
    assert "380 stays from the authors' own arrays" in text
    assert "each stay counted as a patient" in text
    for untrue in ("ICU stays", "gap was filled", "scillation", "hours averaged", "shares so"):
        assert untrue not in text
