"""Keeping small counts out of a report, by pooling them: a blank could be found by subtraction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from threadpoolctl import ThreadpoolController

from rra_ray.data.features import Array
from rra_ray.data.manifest import FlowStep

MIN_CELL = 11
POOLED = "Smaller groups, pooled"
_MAX_GROUPS = 12
# The audit's time grows with the cube of its counts, and to refuse one is always safe.
_MAX_COUNTS = 800
_MAX_DEALT = 100_000
"""The squared number of counts, summed over every dealing anew."""
_LIKELY_STAYS = 256
_STAYS_AT_ONCE = 8192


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
        self._stays, self._dealt, self._threads = stays, 0, ThreadpoolController()
        self._proofs: list[_Proof] = []
        """Counts that share no stay, as those of the two classes, are proved apart."""

    def admit(self, *counts: Array) -> bool:
        """Each count is given as the numbers of its stays. Admits all of them or none."""
        proofs = self._proofs
        if (known := sum(len(own.columns) for own in proofs)) >= _MAX_COUNTS:
            return False
        for stays in filter(len, counts):
            column = np.bincount(stays, minlength=self._stays).astype(np.uint8)
            linked = [own for own in proofs if own.covered[stays].any()]
            # A dense solver's threads crawl on a busy machine.
            with self._threads.limit(limits=1):
                proof = self._with(_Proof.joined(linked, self._stays), column, known)
            if proof is None:
                return False
            proofs = [*(own for own in proofs if own not in linked), proof]
        self._proofs = proofs
        return True

    def _with(self, proof: "_Proof", column: Array, known: int) -> "_Proof | None":
        stays, misfits = proof.misfits(column)
        # If a small combination exists, some set has none of its stays, and so finds it.
        if 0 < misfits.sum(1).min() < MIN_CELL:
            return None
        if (extended := proof.extended(column, stays, misfits)) or self._dealt > _MAX_DEALT:
            return extended
        self._dealt += known**2
        return proof.dealt_anew(column)


@dataclass(frozen=True, eq=False)
class _Proof:
    columns: tuple[Array, ...]
    witnesses: Array
    """A row for each set."""
    covered: Array
    """Whether a stay is in any of the counts."""

    @classmethod
    def joined(cls, proofs: Sequence["_Proof"], stays: int) -> "_Proof":
        return cls(
            tuple(column for own in proofs for column in own.columns),
            np.hstack([np.zeros((MIN_CELL, 0), int), *(own.witnesses for own in proofs)]),
            np.any([np.zeros(stays, bool), *(own.covered for own in proofs)], 0),
        )

    def misfits(self, column: Array) -> tuple[Array, Array]:
        """Some stays, and for each set whether the columns, fitted to it, miss this one there.

        No stay that any set misses is left out, unless every set misses MIN_CELL of those given.
        """
        weights = np.zeros(self.witnesses.shape)
        if self.columns:
            known = np.stack([own[self.witnesses] for own in self.columns], -1)
            weights = np.linalg.solve(known, column[self.witnesses][..., None])[..., 0]
        used = np.flatnonzero(np.abs(weights).max(0) > 1e-10)

        def at(stays: Array) -> Array:
            values = np.array([self.columns[place][stays] for place in used], float)
            fitted = weights[:, used] @ values.reshape(len(used), len(stays))
            return np.asarray(np.abs(column[stays] - fitted) > 1e-6)

        free = self.covered | (column > 0)
        every = np.flatnonzero(free)
        free[self.witnesses] = False
        sides = (np.flatnonzero(free & side)[:_LIKELY_STAYS] for side in (column > 0, column == 0))
        likely = np.sort(np.concatenate(list(sides)))
        if (misfits := at(likely)).sum(1).min() >= MIN_CELL:
            return likely, misfits
        parts = np.array_split(every, 1 + len(every) // _STAYS_AT_ONCE)
        return every, np.hstack(list(map(at, parts)))

    def extended(self, column: Array, stays: Array, misfits: Array) -> "_Proof | None":
        if not misfits.any():
            return self
        free = misfits & ~np.isin(stays, self.witnesses)
        added = maximum_bipartite_matching(csr_array(free), "column")
        if added.min() < 0:
            return None
        witnesses = np.column_stack([self.witnesses, stays[added]])
        return _Proof((*self.columns, column), witnesses, self.covered | (column > 0))

    def dealt_anew(self, column: Array) -> "_Proof | None":
        """New witnesses for all these counts; the smallest choose first."""
        proof: _Proof | None = _Proof.joined([], len(column))
        for own in sorted((*self.columns, column), key=np.count_nonzero):
            proof = proof and proof.extended(own, *proof.misfits(own))
        return proof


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
