from itertools import pairwise

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from rra_ray.data.manifest import FlowStep
from rra_ray.stats.curves import coarse_points
from rra_ray.stats.metrics import Ranking
from rra_ray.stats.small_cells import MIN_CELL, POOLED, pooled_flow, pooled_groups

COUNTS = st.integers(0, 60)


@given(st.lists(st.tuples(COUNTS, st.integers(1, 60)), min_size=1, max_size=15))
def test_groups_leave_no_small_cell_and_no_remainder(cells):
    values = pd.Series([f"g{n}" for n, cell in enumerate(cells) for _ in range(sum(cell))])
    labels = np.concatenate([np.repeat([1, 0], cell) for cell in cells])
    groups = pooled_groups(values, labels)
    assert all(np.bincount(labels[rows], minlength=2).min() >= MIN_CELL for rows in groups.values())
    assert sum(map(len, groups.values())) in (0, len(labels))


def test_a_lone_small_group_takes_the_next_smallest_with_it():
    groups = pooled_groups(pd.Series(["a"] * 50 + ["b"] * 20 + ["rare"] * 3))
    assert {name: len(rows) for name, rows in groups.items()} == {"a": 50, POOLED: 23}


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
