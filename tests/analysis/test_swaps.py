from dataclasses import replace

import numpy as np
import pytest
import torch

from rra_ray.analysis.explain.swaps import prepare_swaps
from rra_ray.data.features import encode
from rra_ray.stats.calibration import safe_logit
from rra_ray.training.distributed import DistContext
from rra_ray.training.learner import build_learner, load_predictor
from tests.helpers import load_shard
from tests.models.zoo import ALL_INPUTS, job_for

KINDS = [
    "smtaformer",
    "fusion-saf",
    "mixed",
    "tandem",
    "lstm",
    "cnn",
    "own-network",
    "own-parts",
    "logistic",
]
SUMMARIES = [
    "lightgbm-trends",
    "lightgbm-course",
    "logistic-measured",
    "logistic-l1-rich",
    "svm-l1-windows",
]
FEWER_INPUTS = [{}, {"chart": False, "masks": True}, {"chart": False}, {"demographics": False}]


def fitted(name, dataset, folder, inputs):
    job = job_for(name, dataset, folder, inputs=inputs)
    shard = load_shard(dataset, job, DistContext())
    learner = build_learner(job, shard.stay_index.folds(job.folds)[:1], shard, DistContext())
    if job.settings.model.classical:
        learner.train_epoch(1, [0])
    features = encode(dataset.read()[:40], job.schema, job.settings.inputs)
    return load_predictor(job.settings, job.schema, learner.export(0)), job.settings, features


def plain_swaps(predictor, features, donors):
    channels = features.values_BTC.shape[2]
    for index in range(channels + features.static_BS.shape[1]):
        mixed = features.map(np.copy)
        if index < channels:
            mixed.values_BTC[..., index] = donors.values_BTC[..., index]
            mixed.measured_BTC[..., index] = donors.measured_BTC[..., index]
        else:
            mixed.static_BS[:, index - channels] = donors.static_BS[:, index - channels]
        yield predictor(mixed)


def check_swaps(predictor, settings, features):
    def same(risks, expected):
        np.testing.assert_allclose(safe_logit(risks), safe_logit(expected), rtol=1e-5, atol=3e-6)

    own, others = features.take(slice(20)), features.take(slice(20, 40))
    swaps = prepare_swaps(predictor, settings, own)
    for donors in (others, others.take(slice(1))):
        expected = np.array(list(plain_swaps(predictor, own, donors)))
        same(swaps.swapped(donors, len(expected)), expected)
    if settings.inputs.codes:
        same(swaps.with_codes(others.codes_BK), predictor(replace(own, codes_BK=others.codes_BK)))
    same(swaps.intact(), predictor(own))


@pytest.mark.parametrize(
    ("name", "inputs"),
    [(name, ALL_INPUTS) for name in KINDS + SUMMARIES]
    + [(n, i) for n in ("smtaformer", "tandem", "lstm", "logistic") for i in FEWER_INPUTS]
    + [(name, inputs) for name in SUMMARIES for inputs in FEWER_INPUTS[:2]],
    ids=str,
)
def test_swaps_give_the_risks_of_running_the_whole_model(name, inputs, simulated, tmp_path):
    check_swaps(*fitted(name, simulated, tmp_path, inputs))


@pytest.mark.parametrize("sharpness", [30, 3000])
def test_attention_that_rests_on_one_token_survives_its_swap(sharpness, simulated, tmp_path):
    predictor, settings, features = fitted("smtaformer", simulated, tmp_path, {})
    with torch.no_grad():
        predictor.model.network.fusion.intra.query *= sharpness
        predictor.model.network.fusion.intra.output *= 10
    check_swaps(predictor, settings, features)


def test_a_module_that_writes_into_its_inputs_spoils_no_other_swap(simulated, tmp_path):
    def double(module, arguments):
        arguments[0].series_BTF.mul_(2)

    predictor, settings, features = fitted("own-network", simulated, tmp_path, {})
    predictor.model.network.register_forward_pre_hook(double)
    check_swaps(predictor, settings, features)
