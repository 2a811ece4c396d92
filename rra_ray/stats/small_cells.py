"""Keeping small counts out of a report, by pooling them: a blank could be found by subtraction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csc_array, csr_array, hstack
from scipy.sparse.csgraph import connected_components, maximum_bipartite_matching
from scipy.sparse.linalg import spsolve

from rra_ray.data.features import Array
from rra_ray.data.manifest import FlowStep

MIN_CELL = 11
POOLED = "Smaller groups, pooled"
_MAX_GROUPS = 12
# The audit's time grows with the cube of its counts, and to refuse one is always safe.
_MAX_COUNTS = 800
_MAX_DEALT = 100_000
"""The squared number of counts, summed over every dealing anew."""


def is_small(labels: Array) -> bool:
    positives = np.count_nonzero(labels)
    return bool(min(positives, len(labels) - positives) < MIN_CELL)


def count_words(count: int) -> str:
    return f"fewer than {MIN_CELL}" if 0 < count < MIN_CELL else f"{count:,}"


class Audit:
    """Admits counts as long as no sum or difference of them rests on fewer than MIN_CELL stays.

    A count is a column of 0s and 1s over the stays. The proof is MIN_CELL disjoint sets of
    witnesses, on each of which the columns are linearly independent. A combination of columns is
    then nonzero for some stay of every set. A new column needs one more witness in each set.
    """

    def __init__(self, stays: int) -> None:
        self._proof = _Proof(csc_array((stays, 0)), np.zeros((MIN_CELL, 0), int))
        self._dealt = 0

    def admit(self, *counts: Array) -> bool:
        """Each count is given as the numbers of its stays. Admits all of them or none."""
        if self._proof.columns.shape[1] >= _MAX_COUNTS:
            return False
        proof: _Proof | None = self._proof
        for stays in filter(len, counts):
            if proof is None:
                break
            column = np.bincount(stays, minlength=proof.columns.shape[0]).astype(float)
            # If a small combination exists, some set has none of its stays, and so finds it.
            if 0 < (misfits := proof.misfits(column)).sum(1).min() < MIN_CELL:
                return False
            proof = proof.extended(column, misfits) or self._deal_anew(proof, column)
        self._proof = proof or self._proof
        return proof is not None

    def _deal_anew(self, proof: "_Proof", column: Array) -> "_Proof | None":
        if self._dealt > _MAX_DEALT:
            return None
        self._dealt += proof.columns.shape[1] ** 2
        return proof.dealt_anew(column)


@dataclass(frozen=True)
class _Proof:
    columns: csc_array
    witnesses: Array
    """A row for each set."""

    def misfits(self, column: Array) -> Array:
        """For each set, the stays at which the columns, fitted to that set, miss this one."""
        chosen, size = self.witnesses.ravel(), self.witnesses.shape[1]
        known = self.columns[chosen].tocoo()
        # All sets in one sparse system: a dense solver's threads crawl on a busy machine.
        places = known.row, known.row // max(size, 1) * size + known.col
        blocks = csc_array((known.data, places), shape=(len(chosen),) * 2)
        weights = spsolve(blocks, column[chosen]).reshape(self.witnesses.shape)
        return np.asarray(np.abs(column - (self.columns @ weights.T).T) > 1e-6)

    def extended(self, column: Array, misfits: Array) -> "_Proof | None":
        if not misfits.any():
            return self
        misfits[:, self.witnesses.ravel()] = False
        added = maximum_bipartite_matching(csr_array(misfits), "column")
        if added.min() < 0:
            return None
        columns = hstack([self.columns, csc_array(column[:, None])], "csc")
        return _Proof(columns, np.column_stack([self.witnesses, added]))

    def dealt_anew(self, column: Array) -> "_Proof | None":
        """New witnesses for the counts that are linked to this one; the smallest choose first."""
        every = hstack([self.columns, csc_array(column[:, None])], "csc")
        _, family = connected_components(every.T @ every)
        linked = every[:, family == family[-1]]
        stays = np.unique(linked.indices)
        proof: _Proof | None = _Proof(linked[stays][:, :0], self.witnesses[:, :0])
        for own in sorted(linked[stays].T.toarray(), key=np.sum):
            proof = proof and proof.extended(own, proof.misfits(own))
        if not proof:
            return None
        apart = family != family[-1]
        columns = hstack([every[:, apart], linked], "csc")
        return _Proof(columns, np.hstack([self.witnesses[:, apart[:-1]], stays[proof.witnesses]]))


def pooled_groups(
    values: "pd.Series[str]", admit: Callable[[Array], bool], labels: Array | None = None
) -> dict[str, Array]:
    """The rows of each group that is admitted, and the rest as one. Empty if that is all.

    The rest is named after its large groups: those with MIN_CELL stays, of either label if given.
    """
    codes, names = pd.factorize(values, sort=True)
    by_size = np.argsort(-np.bincount(codes), kind="stable").tolist()
    rows = {code: np.flatnonzero(codes == code) for code in by_size[:_MAX_GROUPS]}

    def enough(own: Array) -> bool:
        return len(own) >= MIN_CELL and (labels is None or not is_small(labels[own]))

    large = [code for code, own in rows.items() if enough(own)]
    small = [code for code in by_size if code not in large]
    # Too small a rest stays with a host: the largest group, which it changes least, or in ordered
    # categories its neighbour.
    ordered = small and isinstance(values.dtype, pd.CategoricalDtype)
    host = min(large, key=lambda code: (abs(code - small[0]), code) if ordered else 0, default=None)
    kept = [code for code in large if code != host and admit(rows[code])]
    if host is not None and enough(_others(codes, [*kept, host])) and admit(rows[host]):
        kept.append(host)
    if not kept:
        return {}
    joined = sorted(set(large) - set(kept))
    rest = " or ".join(str(names[code]) for code in joined) + ", with smaller groups" * bool(small)
    rest = rest if joined else POOLED
    while rest in names[kept]:
        rest += " (the rest)"
    parts = {code: (str(names[code]), rows[code]) for code in kept}
    parts[min(joined, default=len(names))] = rest, _others(codes, kept)
    return dict(parts[code] for code in sorted(parts))


def _others(codes: Array, named: list[int]) -> Array:
    return np.flatnonzero(~np.isin(codes, named))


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
