"""Intervals from two or three folds, on simulated scores."""

import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks.results_statistics import DESIGNS, Design, rates, simulate
from rra_ray.analysis.verdict import advice
from rra_ray.stats.comparison import compare
from rra_ray.stats.evidence import Evidence


def draw(seed=0, gap=0.0, **design):
    return simulate(Design(**design), np.random.default_rng(seed), gap)


def words(evidence, kind="test", **space):
    space = SimpleNamespace(**{"folds": 3, "seeds": 1, "outer_folds": None} | space)
    pairs, study = compare(evidence), SimpleNamespace(space=space)
    return advice(
        SimpleNamespace(evidence=evidence, contrasts=pairs, anchor="arm 0", kind=kind, study=study)
    )


@pytest.mark.parametrize(
    ("name", "power", "width"),
    [
        ("test, 3 folds", 0.7, 0.2),
        ("test, 3 folds, strong training noise", 0.1, 0.4),
        ("test, 2 folds", 0.3, 0.3),
        ("validation, 2 folds", 0.2, 0.3),
    ],
)
def test_intervals_cover_and_stay_useful(name, power, width):
    figures = rates(DESIGNS[name], 120, seed=1)
    assert min(figures["AUC covered"], figures["Differences covered"]) >= 0.93
    assert figures["False verdicts"] <= 0.05
    assert figures["Power at 0.05"] >= power
    assert figures["Worst width"] < width


def test_other_variants_lend_degrees_of_freedom_and_outside_scores_do_not():
    evidence = draw(fits=1, blocks=3, arms=6, fit_sd=0.1)
    pair = replace(evidence, risks={arm: evidence.risks[arm] for arm in ("arm 0", "arm 1")})
    with_scores = replace(evidence, outside={"arm 2", "arm 3", "arm 4", "arm 5"})
    alone = pair.difference("arm 0", "arm 1")
    assert evidence.difference("arm 0", "arm 1").freedom > 2 * alone.freedom
    assert with_scores.difference("arm 0", "arm 1") == alone


def test_an_outside_score_has_no_variance_from_training():
    evidence = draw(fits=1, blocks=2, outside=True)
    assert evidence.auc("score").freedom == evidence.stays.rarer_patients(evidence.stays.rows) - 1
    assert evidence.auc("arm 0").freedom < 2


def test_one_failing_variant_leaves_the_others_comparable():
    evidence = draw(fits=3, arms=4, gap=0.08)
    first, second, third = evidence.risks["arm 3"]
    failing = replace(evidence, risks=evidence.risks | {"arm 3": [first, second, -third]})
    assert compare(failing)[0].better == "arm 0"


@pytest.mark.parametrize("seed", range(12))
def test_tiny_studies_print_only_what_is_possible_and_verdicts_agree_with_intervals(seed):
    design = {"fits": 1, "blocks": 2} if seed % 2 else {"fits": 2}
    for pair in compare(draw(seed, gap=0.25, patients=120, arms=6, fit_sd=0.1, **design)):
        _, low, high = pair.difference
        assert -1 <= low < high <= 1
        assert high - low < 2
        assert math.isnan(pair.detectable) or (high - low) / 2 < pair.detectable <= 0.5
        assert bool(pair.better) == (low > 0 or high < 0)


def test_fits_that_contradict_each_other_have_no_detectable_gap():
    evidence = draw(fits=2, gap=0.28)
    first, second = evidence.risks["arm 0"]
    risks = {"a": [first, second], "b": [first, -second]}
    (pair,) = compare(Evidence(evidence.stays, evidence.fits, risks))
    assert (pair.difference.high, pair.better) == (1, None)
    assert math.isnan(pair.detectable)


def test_the_advice_names_what_limits_the_study():
    noisy = draw(fits=3, fit_sd=0.3)
    assert "with 5 folds" in words(noisy)
    assert "with 3 seeds" in words(noisy, folds=5)
    assert "with 5 outer folds" in words(noisy, "outer", outer_folds=2)
    assert "stays" not in words(noisy)

    small = draw(patients=170, fits=3)
    unlike = np.random.default_rng(0).normal(small.stays.labels * 0.8)
    small = replace(small, risks=small.risks | {"arm 1": [unlike] * 3})
    assert "larger dataset, or outer folds" in words(small)
    assert "outer folds" not in words(small, "other")
    assert "too few fits" not in words(small)

    assert "cannot pin the AUC" in words(draw(patients=170, arms=1))
    assert "cannot" not in words(draw())
