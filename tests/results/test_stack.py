import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import rra_ray
from rra_ray.results.calibration import logistic_slopes
from rra_ray.results.final_model import is_current, read_card, weights_file
from rra_ray.results.scoring import score
from tests.results.building import BLIND, LOGISTIC, build_study

VARIANTS = {
    "signs": LOGISTIC | {"inputs.channels": ["heart_rate", "respiratory_rate"]},
    "others": LOGISTIC | {"inputs.drop": ["heart_rate", "respiratory_rate"]},
    "tandem": {"model.kind": "tandem"},
}
SETTINGS = {"variants": VARIANTS, "train": {"max_epochs": 2, "batch_size": 128}}


@pytest.fixture
def stacked(cohort, tmp_path):
    return build_study(tmp_path / "study", cohort, final="stack", **SETTINGS)


def test_slopes_recover_a_known_mixture_and_refuse_a_negative_one():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(40_000, 3))
    labels = rng.random(len(logits)) < expit(logits @ [1.0, 0.5, -0.2] - 2)
    slopes, intercept = logistic_slopes(labels, logits, pull=50)
    assert [*slopes, intercept] == pytest.approx([1, 0.5, 0, -2], abs=0.06)


def test_predict_and_evaluate_give_the_weighted_mean_of_the_members(stacked, cohort, undrawn):
    card, test = read_card(stacked), cohort.read("test")
    assert len(card.members) > 1 and sum(own.weight for own in card.members) == pytest.approx(1)
    mean = sum(
        member.weight * logit(score(stacked, member.settings, [weights_file(stacked, i)], test)[0])
        for i, member in enumerate(card.members)
    )
    expected = expit(card.calibration.slope * mean + card.calibration.intercept)
    predicted = rra_ray.predict(stacked, cohort).set_index("stay_id").risk
    np.testing.assert_allclose(predicted[test["stay_id"].to_pylist()], expected, atol=1e-6)
    rra_ray.evaluate(stacked)
    evaluated = pd.read_parquet(stacked.path / "evaluation/test/final.parquet")
    np.testing.assert_allclose(evaluated.risk, expected, atol=1e-6)
    page = (stacked.path / "report.html").read_text()
    assert all(f"The stacked model {member.variant} read" in page for member in card.members)


def test_a_stack_is_stale_once_another_variant_has_finished(stacked, cohort):
    assert is_current(stacked)
    before = (stacked.path / "model/model.json").read_text()
    more = SETTINGS | {"variants": VARIANTS | {"blind": BLIND}}
    extended = build_study(stacked.path, cohort, final="stack", **more)
    assert is_current(extended)
    (stacked.path / "model/model.json").write_text(before)
    assert extended.winner.first.trial == stacked.winner.first.trial and not is_current(extended)


def test_a_variant_that_adds_nothing_is_not_retrained(cohort, tmp_path):
    noise = BLIND | {"model.kind": "lightgbm", "model.shrinkage": 0.5, "model.min_leaf": 2}
    variants = {"logistic": LOGISTIC, "noise": noise}
    card = read_card(build_study(tmp_path / "study", cohort, final="stack", variants=variants))
    assert (card.trial, card.stacked, card.left_out) == ("logistic-000", (), ("noise-000",))
    assert card.weight == 1
