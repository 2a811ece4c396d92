from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rra_ray.data.manifest import FlowStep
from rra_ray.stats.curves import coarse_points
from rra_ray.stats.metrics import Ranking
from rra_ray.stats.small_cells import MIN_CELL, POOLED, Audit, is_small, pooled_flow, pooled_groups

COUNTS = st.integers(0, 60)


def groups_of(values, labels=None):
    audit = Audit(len(values))
    classes = np.zeros(len(values)) if labels is None else labels

    def admit(rows):
        return audit.admit(*(rows[classes[rows] == label] for label in (0, 1)))

    return pooled_groups(values, admit, labels) if admit(np.arange(len(values))) else {}


def sizes_of(counts, **dtype):
    values = pd.Series(np.repeat(list(counts), list(counts.values())), **dtype)
    return {name: len(rows) for name, rows in groups_of(values).items()}


@given(st.lists(st.tuples(COUNTS, st.integers(1, 60)), min_size=1, max_size=15))
def test_groups_leave_no_small_cell_and_no_remainder(cells):
    values = pd.Series([f"g{n}" for n, cell in enumerate(cells) for _ in range(sum(cell))])
    labels = np.concatenate([np.repeat([1, 0], cell) for cell in cells])
    groups = groups_of(values, labels)
    assert all(np.bincount(labels[rows], minlength=2).min() >= MIN_CELL for rows in groups.values())
    assert sum(map(len, groups.values())) in (0, len(labels))


@pytest.mark.parametrize(
    ("counts", "shown"),
    [
        ({"F": 40, "M": 50, "X": 2}, {"F": 40, "M, with smaller groups": 52}),
        ({"a": 11, "b": 11, "c": 5, "d": 6}, {"a": 11, "b": 11, POOLED: 11}),
        ({POOLED: 20, "c": 5, "d": 6}, {POOLED: 20, f"{POOLED} (the rest)": 11}),
        ({"a": 50, "b": 10}, {}),
    ],
)
def test_a_large_group_keeps_its_name(counts, shown):
    assert sizes_of(counts) == shown


def test_a_small_band_joins_its_neighbour():
    counts = {"young": 3, "middle": 20, "old": 50}
    sizes = sizes_of(counts, dtype=pd.CategoricalDtype(list(counts)))
    assert sizes == {"middle, with smaller groups": 23, "old": 50}


@pytest.mark.parametrize(("apart", "admitted"), [(0, True), (1, False), (10, False), (11, True)])
def test_a_count_must_differ_from_a_sum_of_others_by_a_whole_cell(apart, admitted):
    audit = Audit(200)
    assert audit.admit(np.arange(200), np.arange(30), np.arange(30, 70))
    assert audit.admit(np.arange(70 + apart)) == admitted


@pytest.mark.parametrize(
    ("counts", "small"), [([10, 50], True), ([50, 10], True), ([11, 11], False)]
)
def test_either_class_can_make_a_cell_small(counts, small):
    assert is_small(np.repeat([0, 1], counts)) == small


def test_dealing_witnesses_anew_forgets_no_count():
    audit = Audit(200)
    assert audit.admit(np.arange(100, 150))
    # The first eleven stays witness the larger count, and the smaller one has no others.
    assert audit.admit(np.arange(40)) and audit.admit(np.arange(11))
    for known in (np.arange(100, 150), np.arange(40), np.arange(11)):
        assert not audit.admit(np.append(known, 199))
    assert [own.witnesses.shape[1] for own in audit._proofs] == [1, 2]


@pytest.mark.parametrize("seed", range(10))
def test_no_combination_of_admitted_counts_rests_on_a_few_stays(seed, monkeypatch):
    monkeypatch.setattr("rra_ray.stats.small_cells._LIKELY_STAYS", 16)
    rng, audit, admitted = np.random.default_rng(seed), Audit(400), []
    for _ in range(40):
        column = rng.random(400) < rng.choice([0.04, 0.3, 0.9])
        if len(admitted) > 2 and rng.random() < 0.6:
            first, second = rng.permutation(admitted)[:2]
            column = (first & ~second) ^ (rng.random(400) < rng.choice([0, 0.01, 0.05]))
        admitted += [column] * audit.admit(np.flatnonzero(column))
    rank, columns = np.linalg.matrix_rank, np.array(admitted, float)
    sets = np.hstack([own.witnesses for own in audit._proofs])
    assert 5 < len(admitted) < 40 and len(np.unique(sets)) == sets.size
    assert [rank(columns[:, own]) for own in sets] == [rank(columns)] * MIN_CELL


def test_a_refusal_leaves_nothing_behind():
    audit = Audit(100)
    assert not audit.admit(np.arange(30), np.arange(31))
    assert audit.admit(np.arange(32))


@given(st.lists(st.integers(0, 25), max_size=8))
def test_a_flow_shows_no_small_exclusion_and_keeps_every_rule(excluded):
    left = 1000 - np.cumsum([0, *excluded])
    flow = [FlowStep(rule=f"rule {n}", stays=int(stays)) for n, stays in enumerate(left)]
    steps = pooled_flow(flow)
    assert not any(0 < before.stays - step.stays < MIN_CELL for before, step in pairwise(steps))
    assert steps[-1].stays == left[-1]
    assert "; ".join(step.rule for step in steps) == "; ".join(step.rule for step in flow)


@given(st.integers(MIN_CELL, 3000), st.integers(1, 6))
def test_no_step_of_a_curve_shows_fewer_than_a_cell(count, digits):
    rng = np.random.default_rng(count)
    ranking = Ranking(rng.integers(2, size=count), rng.random(count).round(digits))
    sizes = np.diff((ranking.hits + ranking.false_alarms)[coarse_points(ranking)])
    assert sizes.min() >= MIN_CELL
    assert sizes.sum() == count


def test_a_full_audit_refuses_further_counts(monkeypatch):
    monkeypatch.setattr("rra_ray.stats.small_cells._MAX_COUNTS", 3)
    audit = Audit(100)
    admitted = [audit.admit(np.arange(start, start + 20)) for start in range(0, 100, 20)]
    assert admitted == [True, True, True, False, False]
