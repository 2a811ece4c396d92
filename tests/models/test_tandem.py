"""Trends, ramps and tokens, each against its definition."""

import numpy as np
import pytest
import torch

from rra_ray.config.train import InputSettings, TrialSettings
from rra_ray.data.features import Features
from rra_ray.data.schema import Channel, Schema, StaticFeature
from rra_ray.models.ramps import RampScaler
from rra_ray.models.tokens import pool_hours
from rra_ray.models.trends import trends
from rra_ray.training.distributed import DistContext
from rra_ray.training.lockstep import Lockstep
from tests.helpers import load_shard, make_job

MASKS = InputSettings(masks=True)


def stays(values_BTC, static_BS=None):
    values = torch.as_tensor(values_BTC).float()
    static = torch.zeros(len(values), 0) if static_BS is None else static_BS
    return Features(static, values, values > 0, torch.zeros(len(values), 0))


@pytest.mark.parametrize("hours", [1, 3, 48])
def test_trends_equal_their_definitions(hours):
    series = np.random.default_rng(hours).normal(size=hours)
    age, quarter = np.arange(hours)[::-1], max(1, hours // 4)

    def recent(values, half_life):
        return np.average(values, weights=0.5 ** (age / half_life))

    expected = [series[0], series[-1], series.min(), series.max(), series.mean()]
    expected += [recent(series, hours / 16), recent(series, hours / 5), series.std()]
    expected += [series[-quarter:].mean() - series[:quarter].mean()]
    expected += [np.sum(series > 0), recent(series > 0, hours / 6)]
    assert trends(stays(series[None, :, None]), MASKS)[0].tolist() == pytest.approx(
        expected, abs=1e-5
    )


def test_a_flat_series_has_exactly_no_spread_or_change():
    flat = stays(np.full((1, 48, 1), 36.6))
    assert trends(flat, InputSettings())[0].tolist() == [np.float32(36.6)] * 7 + [0, 0]


def test_only_the_oldest_token_is_short():
    assert pool_hours(torch.arange(8.0).view(1, 8, 1), 3).flatten().tolist() == [0.5, 3, 6]
    assert pool_hours(torch.arange(2.0).view(1, 2, 1), 3).flatten().tolist() == [0.5]


def test_ramps_rise_between_quantiles_and_ignore_outliers_and_unknowns():
    schema = Schema(
        hours=1, static=[StaticFeature(name="age")], channels=[Channel(name="never", normal=0)]
    )
    scaler = RampScaler(schema, TrialSettings(model={"kind": "tandem", "ramps": 2}))
    scaler.fit(stays(np.zeros((101, 1, 1)), torch.arange(101.0)[:, None]))
    ages = torch.tensor([1, 25.5, 50, 99, 1e9, torch.nan])
    inputs = scaler(stays(np.ones((6, 1, 1)), ages[:, None]))
    ramps = inputs.static_BS.unflatten(1, (2, -1))[..., 0]
    expected = [[0, 0], [0.5, 0], [1, 0], [1, 1], [1, 1]]
    np.testing.assert_allclose(ramps[:5] - ramps[0], expected, atol=1e-6)
    assert not ramps[5].any() and not inputs.series_BTF.any()


def test_a_folds_quantiles_come_from_its_training_stays_alone(simulated, tmp_path):
    job = make_job(simulated, tmp_path, model={"kind": "tandem"})
    shard = load_shard(simulated, job)

    def scaling():
        return Lockstep(job, shard, DistContext()).learner.networks[0].model.scaler.state_dict()

    before, fold = scaling(), shard.stay_index.folds(job.folds)[0]
    shard.features.values_BTC[fold.validation] += 100
    torch.testing.assert_close(scaling(), before, rtol=0, atol=0)
    shard.features.values_BTC[fold.train] += 100
    assert not torch.equal(scaling()["hourly.start"], before["hourly.start"])
