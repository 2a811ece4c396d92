import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score

from benchmarks.results_statistics import Design, simulate
from rra_ray.config.objective import Objective
from rra_ray.stats import curves
from rra_ray.stats.comparison import compare
from rra_ray.stats.evidence import Evidence, Fit, Stays
from rra_ray.stats.intervals import Estimate, Level, Pool, Resampled, estimate
from rra_ray.stats.metrics import Ranking
from rra_ray.stats.performance import Performance, operating_thresholds


def draw(count, seed=0):
    rng = np.random.default_rng(seed)
    risks = expit(rng.normal(-1.5, 1.2, count))
    labels = rng.random(count) < risks
    return Stays(pd.DataFrame({"patient_id": range(count), "label": labels})), risks


def one_fit(stays, **risks):
    return Evidence(stays, [Fit(stays.rows, 0, 0)], {name: [own] for name, own in risks.items()})


def delong_error(labels, first, second=None):
    def wins(risks):
        return (np.sign(risks[labels == 1][:, None] - risks[labels == 0]) + 1) / 2

    kernel = wins(first) - (0 if second is None else wins(second))
    return sum(kernel.mean(axis).var(ddof=1) / kernel.shape[1 - axis] for axis in (0, 1)) ** 0.5


@given(st.integers(0, 10_000), st.integers(1, 4))
def test_each_resample_equals_the_metric_of_the_repeated_stays(seed, digits):
    stays, risks = draw(120, seed)
    stays.frame["patient_id"] //= 2
    rows, bootstrap = stays.rows[20:], stays.bootstrap
    labels, risks = stays.labels[rows], risks[rows].round(digits)
    aucs, auprcs = bootstrap.auc(rows, labels, risks), bootstrap.auprc(rows, labels, risks)
    for resample in (0, 999):
        counts = bootstrap.counts_PR[rows // 2, resample].astype(int)
        repeated = labels.repeat(counts), risks.repeat(counts)
        assert aucs[resample] == pytest.approx(Ranking(*repeated).auc)
        assert aucs[resample] == pytest.approx(roc_auc_score(*repeated))
        assert auprcs[resample] == pytest.approx(average_precision_score(*repeated), rel=1e-5)


def test_standard_errors_agree_with_delong():
    stays, risks = draw(1500)
    noisy = logit(risks) + np.random.default_rng(1).normal(0, 0.7, 1500)
    evidence = one_fit(stays, a=risks, b=noisy)
    assert evidence.auc("a").error == pytest.approx(delong_error(stays.labels, risks), rel=0.06)
    paired = delong_error(stays.labels, risks, noisy)
    assert evidence.difference("a", "b").error == pytest.approx(paired, rel=0.06)


def test_repeating_a_patients_stays_or_a_fit_adds_no_certainty():
    stays, risks = draw(600)
    error = one_fit(stays, a=risks).auc("a").error
    tripled = Stays(pd.concat([stays.frame] * 3))
    assert one_fit(tripled, a=np.tile(risks, 3)).auc("a").error == pytest.approx(error)
    five = Evidence(stays, [Fit(stays.rows, 0, 0)] * 5, {"a": [risks] * 5})
    assert five.auc("a").error == pytest.approx(error)


def test_scatter_between_seeds_widens_an_interval():
    calm, scattered = (
        simulate(Design(seeds=4, seed_sd=sd), np.random.default_rng(0)) for sd in (0, 0.3)
    )
    assert (
        scattered.difference("arm 0", "arm 1").error > 3 * calm.difference("arm 0", "arm 1").error
    )


def test_verdicts_agree_with_their_corrected_intervals():
    stays, risks = draw(1500)
    noise = np.random.default_rng(1).random(1500)
    evidence = one_fit(stays, good=risks, twin=risks, blind=noise)
    same, apart, _ = compare(evidence)
    assert (same.verdict, apart.verdict) == ("no detectable difference", "good is better")
    gap = evidence.difference("good", "blind")
    assert 0 < apart.difference.low < gap.interval().low
    assert apart.p_value == pytest.approx(3 * gap.p_value, abs=0)
    assert apart.detectable == pytest.approx((2.394 + 0.842) * gap.error, rel=0.01)


def test_a_handful_of_events_gives_no_verdict():
    stays = Stays(pd.DataFrame({"patient_id": range(50), "label": np.arange(50) < 3}))
    (pair,) = compare(one_fit(stays, a=-stays.rows * 1.0, b=stays.rows % 7.0))
    assert pair.verdict == "too few events to compare"


def test_calibration_agrees_with_scikit_learn_and_finds_a_planted_fault():
    stays, risks = draw(4000)
    extreme = Performance(stays, expit(2 * logit(risks))).slope()
    peer = LogisticRegression(C=1e9, tol=1e-8).fit(2 * logit(risks)[:, None], stays.labels)
    assert extreme.value == pytest.approx(peer.coef_.item(), abs=1e-4)
    assert 0.4 < extreme.low < 0.5 < extreme.high < 0.6
    inflated = Performance(stays, expit(logit(risks) + 1)).intercept()
    assert -1.2 < inflated.low < -1 < inflated.high < -0.8


def test_separated_labels_have_no_calibration_slope():
    stays, _ = draw(200)
    assert np.isnan(Performance(stays, 0.2 + 0.6 * stays.labels).slope().value)


def test_operating_points_just_reach_their_targets():
    stays, risks = draw(2000)
    sensitive, specific = operating_thresholds(stays.labels, risks, 0.85, 0.9)
    model = Performance(stays, risks)
    assert 0.85 <= model.at(sensitive)["Sensitivity"].value < 0.855
    assert 0.9 <= model.at(specific)["Specificity"].value < 0.902


def test_curves_agree_with_their_definitions():
    stays, risks = draw(5000)
    ranking = Ranking(stays.labels, risks)
    area = np.trapezoid(curves.roc_curve(ranking), curves.GRID)
    assert area == pytest.approx(ranking.auc, abs=0.003)
    mean_risks, rates = curves.calibration_curve(stays.labels, risks)
    tenths = np.argsort(-risks).reshape(10, -1)
    assert mean_risks == pytest.approx(risks[tenths].mean(1))
    assert rates == pytest.approx(stays.labels[tenths].mean(1))
    assert len(curves.calibration_curve(stays.labels[:66], risks[:66])[0]) == 3
    for threshold, benefit in zip(*curves.decision_curve(stays.labels, risks), strict=True):
        gains = np.where(stays.labels, 1, -threshold / (1 - threshold))
        assert benefit == pytest.approx(np.mean(gains * (risks >= threshold)))


def test_a_reference_narrows_the_correction_to_its_own_pairs():
    stays, risks = draw(300)
    noises = np.random.default_rng(0).normal(size=(4, len(risks)))
    evidence = one_fit(stays, **dict(zip("abcd", risks + 0.1 * noises, strict=True)))
    pairs, every = compare(evidence, "c"), compare(evidence)
    assert [(pair.first, pair.second, pair.among) for pair in pairs] == [("c", o, 3) for o in "abd"]
    assert {pair.among for pair in every} == {6}
    gap = evidence.difference("c", "d")
    assert pairs[-1].p_value == min(1, 3 * gap.p_value)
    assert pairs[-1].difference == gap.gap_interval(0.05 / 3)
    assert every[-1].difference == gap.gap_interval(0.05 / 6)


@pytest.mark.parametrize(
    ("objective", "span"), [("auc", 0.5), ("auprc", 0.75), ("log_loss", 0.562335)]
)
def test_a_measures_unit_follows_its_span_from_no_skill_to_perfect(objective, span):
    stays = Stays(pd.DataFrame({"patient_id": range(4), "label": [1, 0, 0, 0]}))
    assert Evidence(stays, [], {}, objective=Objective(objective)).unit == pytest.approx(2 * span)


@pytest.mark.parametrize(
    ("error", "least", "lacking"),
    [(0.04, 0.04, ""), (0.08, 0.04, "fits"), (0.08, 0.07, "stays"), (0.2, 0.07, "stays fits")],
)
def test_what_is_lacking_is_judged_in_the_measures_own_unit(error, least, lacking):
    gap = Estimate(0, error, 1000, best=Estimate(0, least, 1000), unit=2)
    assert gap.shortages() == set(lacking.split())


@pytest.mark.parametrize(("signs", "of_seeds"), [([1, -1, 1, -1], 0), ([1, 1, -1, -1], 2)])
def test_the_scatter_of_seeds_counts_only_beyond_that_of_their_fits(signs, of_seeds):
    """Four fits of two seeds, in units of the variance that the fits' scatter gives their mean."""
    values, whole, variance = 0.7 + 0.03 * np.array(signs), np.zeros(4), 0.03**2 / 3
    resampled = Resampled(values, values[:, None] + np.array([-1, 0, 1]) * variance**0.5)
    levels = [(Level(np.array(units), whole), Pool()) for units in ([0, 1, 2, 3], [0, 0, 1, 1])]
    found = estimate(resampled, 21, levels)
    assert found.error**2 == pytest.approx((2 + of_seeds) * variance)
    doubt = 1 / 20 + 1 / 3 + (1 + of_seeds) * of_seeds
    assert (found.freedom, found.worst.freedom) == pytest.approx(((2 + of_seeds) ** 2 / doubt, 20))
