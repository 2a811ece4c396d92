"""Ensemble selection (Caruana et al., 2004): a few of many models, chosen by log loss.

Axes: N stays, M models. Every model's logits are out of fold and calibrated.
"""

import numpy as np
from scipy.special import expit

from rra_ray.data.features import Array
from rra_ray.stats.calibration import Calibration

MAX_MEMBERS = 8
_STEPS = 20
_BAGS = 40
_MODELS_IN_BAG = 0.5
_BLOCKS = 50
_TINY = 1e-12
_PRICE_OF_MEMBER = 0.3
"""In log loss summed over the stays. A model that adds less is not worth scoring."""


def greedy_weights(labels: Array, logits_NM: Array, max_members: int = MAX_MEMBERS) -> Array:
    """Weights that add up to one, of which at most `max_members` are above zero.

    Each bag holds some of the models and a resample of the stays, and adds one model after another,
    with replacement, to a mean of logits. The bags' average is then imitated by a few models.
    """
    count = logits_NM.shape[1]
    losses_M = np.logaddexp(0, np.where(labels[:, None], -logits_NM, logits_NM)).sum(0)
    # The expansion is good only near its centre, so a first selection finds a better one.
    grams, targets = _quadratic(labels, logits_NM[:, losses_M.argmin()], logits_NM)
    rough_M = _greedy(grams.sum(0), targets.sum(0), np.ones(count, bool), count, _PRICE_OF_MEMBER)
    grams, targets = _quadratic(labels, logits_NM @ rough_M, logits_NM)
    rng, bagged_M = np.random.default_rng(0), np.zeros(count)
    for _ in range(_BAGS):
        draws = rng.exponential(size=len(grams))
        allowed_M = np.zeros(count, bool)
        allowed_M[rng.permutation(count)[: max(_STEPS // 2, int(_MODELS_IN_BAG * count))]] = True
        bagged_M += _greedy(np.tensordot(draws, grams, 1), draws @ targets, allowed_M, count)
    gram = grams.sum(0)
    slopes_M = _greedy(gram, gram @ bagged_M / _BAGS, bagged_M > 0, max_members, _PRICE_OF_MEMBER)
    return np.asarray(slopes_M / slopes_M.sum())


def _quadratic(labels: Array, centre_N: Array, logits_NM: Array) -> tuple[Array, Array]:
    """Log loss around `centre_N` as least squares, for each block of stays.

    A step of the selection then costs nothing for each stay.
    """
    centre_N = Calibration.fit(labels, centre_N).logits(centre_N)
    risks_N = expit(centre_N)
    curvature_N = risks_N * (1 - risks_N)
    # Centring leaves the intercept free.
    centred_NM = logits_NM - np.average(logits_NM, 0, curvature_N)
    response_N = curvature_N * (centre_N - np.average(centre_N, 0, curvature_N)) + labels - risks_N
    blocks = [slice(start, None, _BLOCKS) for start in range(_BLOCKS)]
    grams = [(centred_NM[own].T * curvature_N[own]) @ centred_NM[own] for own in blocks]
    return np.array(grams), np.array([response_N[own] @ centred_NM[own] for own in blocks])


def _greedy(
    gram_MM: Array, target_M: Array, allowed_M: Array, max_members: int, price: float = 0.0
) -> Array:
    """The best of the mixtures on the way. Each has its best slope, as after a calibration."""
    counts_M = np.zeros(len(target_M))
    best, best_M = -np.inf, counts_M
    for _ in range(_STEPS):
        overlap_M = gram_MM @ counts_M
        squares_M = np.maximum(counts_M @ overlap_M + 2 * overlap_M + gram_MM.diagonal(), _TINY)
        slopes_M = np.maximum((counts_M @ target_M + target_M) / squares_M, _TINY)
        gains_M = slopes_M**2 * squares_M / 2
        open_M = allowed_M if np.count_nonzero(counts_M) < max_members else counts_M > 0
        added = np.flatnonzero(open_M)[gains_M[open_M].argmax()]
        counts_M[added] += 1
        if (worth := gains_M[added] - price * np.count_nonzero(counts_M)) > best:
            best, best_M = worth, slopes_M[added] * counts_M
    return best_M
