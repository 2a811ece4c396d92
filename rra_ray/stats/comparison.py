"""Paired differences in the objective, corrected for the number of pairs, each with a verdict."""

import math
from dataclasses import dataclass
from itertools import combinations

from rra_ray.config.objective import Objective
from rra_ray.stats.evidence import Evidence
from rra_ray.stats.intervals import ALPHA, Interval, Shortage

_MAX_ARMS_IN_ALL_PAIRS = 8
MAX_GAP = 0.5
"""Between a coin's AUC and a perfect one."""


@dataclass(frozen=True)
class Comparison:
    first: str
    second: str
    difference: Interval
    """First minus second. The intervals of all pairs hold together 95% of the time."""
    p_value: float
    """Corrected."""
    detectable: float
    """NaN where these data would detect no gap that can occur."""
    shortages: frozenset[Shortage]
    objective: Objective = Objective.AUC
    among: int = 1
    """The number of pairs that the correction counts."""

    @property
    def better(self) -> str | None:
        if not self.p_value < ALPHA:
            return None
        return self.first if self.objective.sign * self.difference.value > 0 else self.second

    @property
    def verdict(self) -> str:
        if math.isnan(self.p_value):
            return "too few events to compare"
        return "no detectable difference" if self.better is None else f"{self.better} is better"


def compare(evidence: Evidence, reference: str | None = None) -> list[Comparison]:
    """The `reference` with each other arm; or else every pair, among many only the first arm's.

    Without a reference the correction counts every pair, since the data chose the first arm.
    """
    arms = sorted(evidence.risks, key=lambda arm: arm != reference)
    count = math.comb(len(arms), 2) if reference is None else len(arms) - 1
    few = reference is None and len(arms) <= _MAX_ARMS_IN_ALL_PAIRS
    comparisons = []
    for first, second in combinations(arms, 2) if few else ((arms[0], arm) for arm in arms[1:]):
        gap, alpha = evidence.difference(first, second), ALPHA / count
        p_value = min(gap.p_value * count, 1.0)
        size, objective = gap.detectable(alpha), evidence.objective
        detectable = size if 0 < size <= MAX_GAP * evidence.unit else math.nan
        interval = gap.gap_interval(alpha) if objective.sign > 0 else gap.interval(alpha)
        short = gap.shortages(alpha)
        comparisons.append(
            Comparison(first, second, interval, p_value, detectable, short, objective, count)
        )
    return comparisons
