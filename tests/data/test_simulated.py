import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from rra_ray import prepare
from rra_ray.data.channels import CHANNEL_SETS
from rra_ray.data.sources.simulated import SIGNAL_CHANNELS, SIGNAL_CODE, simulate


@pytest.fixture(scope="module")
def part():
    return simulate(0, 20_000, 48, seed=0)


def channel(part, name):
    return np.ma.masked_invalid(part.grid_CNT[CHANNEL_SETS["rra"].index(name)])


def auc(part, score):
    return roc_auc_score(part.stays["label"], np.ma.filled(score, np.ma.median(score)))


def level(part, name):
    means = channel(part, name).mean(axis=1)
    return means - means.mean()


def trend(part, name):
    hours = channel(part, name)
    return hours[:, 36:].mean(axis=1) - hours[:, :30].mean(axis=1)


def test_the_cohort_is_shaped_like_the_papers(part):
    assert part.stays["label"].mean() == pytest.approx(0.11, abs=0.01)
    assert part.stays["patient_id"].duplicated().mean() == pytest.approx(0.15, abs=0.02)
    assert part.stays.groupby("patient_id")["sex"].nunique().max() == 1
    assert 0.3 < np.isnan(part.grid_CNT).mean() < 0.7


def test_the_signal_lies_where_it_is_documented(part):
    stays = part.stays
    assert auc(part, stays["oracle"].to_numpy()) > 0.96
    assert auc(part, level(part, "heart_rate")) > 0.78
    assert auc(part, trend(part, "respiratory_rate")) > 0.63
    assert auc(part, np.array([SIGNAL_CODE in codes for codes in stays["codes"]], float)) > 0.53
    for name, upwards in (("glucose", stays["age"] > 65), ("temperature", stays["sex"] == "F")):
        assert auc(part, level(part, name)) == pytest.approx(0.5, abs=0.025)
        assert auc(part, level(part, name) * np.where(upwards, 1, -1)) > 0.58


@pytest.mark.parametrize("name", sorted({*CHANNEL_SETS["rra"]} - {*SIGNAL_CHANNELS}))
def test_other_channels_are_noise(part, name):
    for score in (level(part, name), trend(part, name), channel(part, name).count(axis=1)):
        assert auc(part, score) == pytest.approx(0.5, abs=0.025)


def test_the_seed_alone_decides_the_stays(tmp_path):
    first, again, other = (
        prepare("simulated", out=tmp_path / "out", stays=50, seed=seed).manifest
        for seed in (0, 0, 1)
    )
    assert first == again
    assert first.fingerprint != other.fingerprint
    assert first.simulated
