import numpy as np
import pytest
from scipy.special import expit

from rra_ray.stats.calibration import Calibration
from rra_ray.stats.ensemble import greedy_weights


def weights_of(labels, columns, **options):
    calibrated = [Calibration.fit(labels, own).logits(own) for own in columns]
    return greedy_weights(labels, np.column_stack(calibrated), **options)


def test_models_that_know_different_things_are_all_chosen_and_noise_is_not():
    rng = np.random.default_rng(0)
    parts = rng.normal(size=(6, 20_000))
    labels = rng.random(20_000) < expit(parts[0] + parts[1] - 2)
    poor = parts[0] + 3 * parts[2]
    weights = weights_of(labels, [parts[0], parts[1], poor])
    assert weights == pytest.approx([0.5, 0.5, 0], abs=0.06)


@pytest.mark.parametrize("cap", [1, 3, 8])
def test_equally_good_models_share_the_weight_up_to_the_cap(cap):
    rng = np.random.default_rng(cap)
    truth = rng.normal(size=3000)
    labels = rng.random(3000) < expit(truth - 1)
    weights = weights_of(labels, truth + rng.normal(size=(30, 3000)), max_members=cap)
    assert np.count_nonzero(weights) == cap and weights.sum() == pytest.approx(1)
    assert weights.max() <= 2 / cap


@pytest.mark.parametrize("columns", [np.zeros((2, 6)), np.arange(6.0)[None], -np.eye(6)[3:]])
def test_even_useless_models_and_a_few_stays_give_weights(columns):
    weights = weights_of(np.arange(6) // 3, columns)
    assert weights.min() >= 0 and weights.sum() == pytest.approx(1)
