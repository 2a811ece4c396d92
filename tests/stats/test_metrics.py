import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn import metrics as reference

from rra_ray.stats.metrics import Ranking, log_losses, metrics


def draw(seed, decimals):
    generator = np.random.default_rng(seed)
    labels = np.r_[0, 1, generator.random(40) < 0.3].astype(np.int8)
    return labels, np.round(0.3 * labels + 0.7 * generator.random(42), decimals)


@given(st.integers(0, 10_000), st.integers(0, 3), st.sampled_from([0.1, 0.5, 0.999]))
def test_metrics_equal_scikit_learns(seed, decimals, threshold):
    labels, risks = draw(seed, decimals)
    flagged = risks >= threshold
    macro = {"average": "macro", "zero_division": 0}
    assert metrics(labels, risks, threshold) == pytest.approx(
        {
            "threshold": threshold,
            "accuracy": reference.accuracy_score(labels, flagged),
            "precision": reference.precision_score(labels, flagged, zero_division=0),
            "recall": reference.recall_score(labels, flagged),
            "auc": reference.roc_auc_score(labels, risks),
            "macro_precision": reference.precision_score(labels, flagged, **macro),
            "macro_recall": reference.recall_score(labels, flagged, **macro),
            "auprc": reference.average_precision_score(labels, risks),
            "brier": reference.brier_score_loss(labels, risks),
        }
    )


@pytest.mark.parametrize(
    ("rule", "merit"),
    [
        ("macro_f1", lambda y, flagged: reference.f1_score(y, flagged, average="macro")),
        ("f1", reference.f1_score),
        ("youden", reference.balanced_accuracy_score),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_a_rule_picks_the_best_threshold(rule, merit, seed):
    labels, risks = draw(seed, 2)
    best = max(merit(labels, risks >= threshold) for threshold in risks)
    assert merit(labels, risks >= metrics(labels, risks, rule)["threshold"]) == pytest.approx(best)


@pytest.mark.parametrize("count", [0, 1, 13, 41])
def test_a_threshold_flags_the_share_that_is_asked_for(count):
    labels, risks = draw(0, 9)
    assert sum(risks >= Ranking(labels, risks).threshold_flagging(count / 42)) == count


def test_log_losses_take_back_the_shift_of_class_weights():
    labels, risks = draw(0, 9)
    losses = log_losses(labels, expit(logit(risks) + 1.5), 1.5)
    assert losses.mean() == pytest.approx(reference.log_loss(labels, risks))
