"""Keeping small counts out of a report, by pooling them: a blank could be found by subtraction."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rra_ray.data.features import Array
from rra_ray.data.manifest import FlowStep

MIN_CELL = 11
POOLED = "Smaller groups, pooled"
_MAX_GROUPS = 12


def is_small(labels: Array) -> bool:
    positives = np.count_nonzero(labels)
    return bool(min(positives, len(labels) - positives) < MIN_CELL)


def pooled_groups(values: "pd.Series[str]", labels: Array | None = None) -> dict[str, Array]:
    """The rows of each group, such that each has MIN_CELL stays, of either label if given.

    Empty if no two such groups remain.
    """
    codes, names = pd.factorize(values, sort=True)

    def small(chosen: Sequence[int]) -> bool:
        members = np.isin(codes, chosen)
        return bool(members.sum() < MIN_CELL) if labels is None else is_small(labels[members])

    largest = np.argsort(-np.bincount(codes), kind="stable").tolist()
    kept = [code for code in largest[:_MAX_GROUPS] if names[code] != POOLED and not small([code])]
    while kept and (rest := list(set(largest) - set(kept))) and small(rest):
        kept.pop()
    groups = {str(names[code]): np.flatnonzero(codes == code) for code in sorted(kept)}
    if len(kept) < len(names):
        groups[POOLED] = np.flatnonzero(~np.isin(codes, kept))
    return groups if len(groups) > 1 else {}


def pooled_flow(flow: Sequence[FlowStep]) -> list[FlowStep]:
    """A rule that removes only a few stays is joined with its neighbour."""
    steps = [flow[0]]
    for step in flow[1:]:
        if len(steps) > 1 and 0 < steps[-2].stays - steps[-1].stays < MIN_CELL:
            step = _joined(steps.pop(), step)
        steps.append(step)
    while len(steps) > 1 and 0 < steps[-2].stays - steps[-1].stays < MIN_CELL:
        steps[-2:] = [_joined(*steps[-2:])]
    return steps


def _joined(earlier: FlowStep, later: FlowStep) -> FlowStep:
    return FlowStep(rule=f"{earlier.rule}; {later.rule}", stays=later.stays)
