"""The finding's sentence, on risks that are made to give each verdict."""

import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from rra_ray.analysis import verdict
from rra_ray.analysis.findings import Findings
from rra_ray.config.space import SearchSpace
from rra_ray.reporting.variants import paired_table
from rra_ray.stats.evidence import Evidence, Fit, Stays

PLACE = "On the test split (600 stays, 200 positive), "


def found(signals, positives=200, **settings):
    """The first variant won on the validation folds. A stronger signal gives a higher AUC."""
    labels = np.arange(600) < positives
    stays = Stays(pd.DataFrame({"label": labels, "patient_id": np.arange(600).astype(str)}))
    shared, *own = np.random.default_rng(0).normal(size=(len(signals) + 1, 600))
    risks = {
        name: [signal * labels + shared + 0.5 * noise]
        for (name, signal), noise in zip(signals.items(), own, strict=True)
    }
    variants = {name: {"display_name": name.upper()} for name in signals}
    space = SearchSpace.parse({"name": "made up", "variants": variants} | settings, "the test")
    study = SimpleNamespace(space=space, label="death", manifest=SimpleNamespace(simulated=False))
    evidence = Evidence(stays, [Fit(stays.rows, 0, 0)], risks)
    return Findings(study, "test", "test", "test split", evidence, dict.fromkeys(signals, ()))


def shape(findings):
    return re.sub(r"[-+]?0\.\d{3}", "#", verdict.headline(findings)).removeprefix(PLACE)


@pytest.mark.parametrize(
    ("signals", "reference", "expected"),
    [
        ({"a": 1}, None, "A predicted death with an AUC of # (95% CI # to #)."),
        (
            {"a": 1, "b": 1},
            None,
            "no difference in AUC could be detected between A and B (difference #, 95% CI # to #); "
            "A, which ranked first in validation, predicted death with an AUC of # "
            "(95% CI # to #).",
        ),
        (
            {"a": 2, "b": 0, "c": 1, "d": 2},
            None,
            "A, which ranked first in validation, predicted death with an AUC of # (95% CI # to #) "
            "and outperformed B and C, the closest of them, C, by # (adjusted 95% CI # to #); no "
            "difference in AUC could be detected between it and D (difference #, adjusted 95% CI "
            "# to #).",
        ),
        (
            {"a": 2, "b": 0, "c": 1},
            "c",
            "C, the reference, predicted death with an AUC of # (95% CI # to #) and outperformed B "
            "by # (adjusted 95% CI # to #), but trailed A by # (adjusted 95% CI # to #); A ranked "
            "first in validation.",
        ),
    ],
)
def test_each_verdict_has_its_size_and_interval(signals, reference, expected):
    assert shape(found(signals, reference=reference)) == expected


def test_the_winner_of_validation_is_quoted_even_where_it_loses():
    findings = found({"a": 1, "b": 2})
    auc, (pair,) = findings.evidence.interval("a"), findings.comparisons
    assert verdict.headline(findings) == (
        f"{PLACE}A, which ranked first in validation, predicted death with an AUC of "
        f"{auc.value:.3f} (95% CI {auc.low:.3f} to {auc.high:.3f}) and trailed B by "
        f"{-pair.difference.value:.3f} (95% CI {-pair.difference.high:.3f} to "
        f"{-pair.difference.low:.3f})."
    )
    assert f"{findings.evidence.interval('b').value:.3f}" not in verdict.detail(findings)


def test_a_handful_of_events_gives_neither_a_verdict_nor_their_number():
    assert verdict.headline(found({"a": 1, "b": 0}, positives=3)).startswith(
        "On the test split (600 stays, fewer than 11 of them in one class), A"
    )
    assert shape(found({"a": 1, "b": 0}, positives=3)).endswith(
        "(no interval can be given); there are too few events to compare it with B."
    )


@pytest.mark.parametrize(
    ("reference", "first", "pairs"),
    [(None, "A", "all 6 pairs of models"), ("c", "C", "the 3 comparisons")],
)
def test_the_table_shows_one_variant_against_the_others(reference, first, pairs):
    table = paired_table(found(dict.fromkeys("abcd", 1), reference=reference))
    assert [row["First"] for row in table.rows] == [first] * 3
    assert f"p values, Bonferroni-adjusted for {pairs}." in table.note
