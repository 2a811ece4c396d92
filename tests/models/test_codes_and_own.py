import pickle

import numpy as np
import pytest
import torch
from torch import nn

from rra_ray.config.model import ModelSettings
from rra_ray.config.train import TrialSettings
from rra_ray.data.features import encode
from rra_ray.errors import UserError
from rra_ray.models.risk_model import RiskModel
from rra_ray.training.learner import load_predictor
from rra_ray.training.rehearsal import check_model
from tests.helpers import tensors
from tests.models.zoo import OWN, job_for, train

CODES_ONLY = {"chart": False, "demographics": False, "codes": True}
HERE = "tests.models.test_codes_and_own"


def check(dataset, model, inputs=None):
    settings = TrialSettings.parse({"model": model, "inputs": inputs or {}}, "Test")
    schema = dataset.manifest.columns
    check_model(settings, schema, encode(dataset.read("development")[:5], schema, settings.inputs))


@pytest.mark.parametrize("name", ["smtaformer", "lstm", "logistic", "own-network"])
def test_vectors_from_a_file_stay_fixed_and_travel_with_the_model(simulated, tmp_path, name):
    file = tmp_path / "vectors.txt"
    file.write_text("2 4\nSIM:RISK 1 2 3 4\n\nICD9:4019,5,6,7,8\n")
    model = {"code_embeddings": str(file)}
    job = job_for(name, simulated, tmp_path, model=model, inputs=CODES_ONLY, folds=None)
    sent = pickle.dumps(job)
    file.unlink()
    train(simulated, pickle.loads(sent))
    stays = simulated.read("development")
    predict = load_predictor(job.settings, job.schema, job.folder.weights(0).read_bytes())
    risks = predict(encode(stays, job.schema, job.settings.inputs))
    # Every other code is a zero vector, so this one alone decides the risk.
    has_code = np.array(["SIM:RISK" in codes for codes in stays["codes"].to_pylist()])
    assert max(np.ptp(risks[has_code]), np.ptp(risks[~has_code])) < 1e-6 < np.ptp(risks)


def test_a_stays_code_vectors_are_summed(simulated):
    settings = TrialSettings(inputs=CODES_ONLY)
    model, features = (
        RiskModel(settings, simulated.manifest.columns),
        tensors(simulated, settings, 9),
    )
    columns = model.network.static_columns
    expected = [columns.vectors[codes[codes > 0] - 1].sum(0) for codes in features.codes_BK]
    torch.testing.assert_close(columns(model.scaler(features)), torch.stack(expected))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot be read"),
        ("4019 1 2", "none of the dataset's codes, such as 'SIM:00'"),
        ("SIM:00 1 2\nSIM:01 1", "same count of numbers"),
        ("SIM:00 1 two", "same count of numbers"),
        ("SIM:00 1 nan", "not a finite number"),
        ("SIM:00 1 2", "model.code_width is 32; set it to 2"),
    ],
)
def test_a_wrong_file_of_vectors_is_named(simulated, tmp_path, content, message):
    if content:
        (tmp_path / "vectors").write_text(content)
    with pytest.raises(UserError, match=message):
        check(simulated, {"code_embeddings": str(tmp_path / "vectors")}, {"codes": True})


class Column(nn.Linear):
    def __init__(self, settings, layout, *, extra=0):
        super().__init__(layout.static_width + extra, 1)

    def forward(self, inputs):
        return super().forward(inputs.static_BS)


def not_a_module(settings, layout):
    return 3


@pytest.mark.parametrize(
    ("model", "inputs", "message"),
    [
        ({"kind": "lstn"}, {}, "model.kind is 'lstn'.*nearest valid one is 'lstm'"),
        ({"kind": "parts.py:My Net"}, {}, "or an import path"),
        ({"kind": "absent_module:Net"}, {}, "Cannot import absent_module:Net"),
        ({"fusion": f"{OWN}:Absent"}, {}, "Cannot import .*Absent"),
        ({"kind": f"{HERE}:not_a_module"}, {}, "must give a torch.nn.Module"),
        ({"kind": f"{HERE}:Column"}, {}, r"of shape \[5\], not \[5, 1\]"),
        ({"kind": f"{HERE}:Column", "options": {"extra": 1}}, {}, r"shapes.*and_own.py, line \d+"),
        ({"kind": f"{OWN}:MeanAndLast", "options": {"hiden": 1}}, {}, "hiden.*is 'hidden'"),
        ({"kind": "lstm_cnn"}, {"last_hours": 4}, "needs at least 5 hours"),
    ],
)
def test_a_model_that_cannot_work_is_refused(simulated, model, inputs, message):
    with pytest.raises(UserError, match=message):
        check(simulated, model, inputs)


def test_options_reach_the_class_that_names_them(simulated):
    model = {
        "discrete": f"{OWN}:Recency",
        "fusion": f"{OWN}:StaticGate",
        "options": {"decay": 2.0},
    }
    network = RiskModel(TrialSettings(model=model), simulated.manifest.columns).network
    assert network.temporal.encoders[1].scores_C1T1[0, 0, :3, 0].tolist() == [0, 2, 4]


def test_import_paths_are_those_that_the_kind_uses():
    parts = {"static": "a:A", "temporal": "b:B", "fusion": "c.d:C"}
    assert ModelSettings(**parts).import_paths == ("a:A", "b:B", "c.d:C")
    assert ModelSettings(kind="lstm", **parts).import_paths == ()
    assert ModelSettings(kind="e:E", **parts).import_paths == ("e:E",)
