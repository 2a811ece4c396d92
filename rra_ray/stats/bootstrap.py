"""A bootstrap over patients, all resamples at once. Axes: P patients, R resamples, L risk levels.

A resample is a count for each patient, so a statistic is one sparse product and sorts only once.
"""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from rra_ray.data.features import Array

_RESAMPLES = (200, 1000)
_MAX_COUNTS = 50_000_000


def resample_count(patients: int) -> int:
    """Fewer in a large cohort, to bound memory; a standard error needs far fewer than a tail."""
    return int(np.clip(_MAX_COUNTS // patients, *_RESAMPLES))


class Bootstrap:
    """`rows` number the stays given here. A statistic is NaN in a resample that lacks a class."""

    def __init__(self, patient_ids: "pd.Series[str]") -> None:
        self.patient_of: Array = pd.factorize(patient_ids, sort=True)[0]
        patients, rng = int(self.patient_of.max()) + 1, np.random.default_rng(0)
        counts_RP = np.empty((resample_count(patients), patients), np.uint8)
        for counts in counts_RP:
            counts[:] = np.bincount(rng.integers(patients, size=patients), minlength=patients)
        self.counts_PR = np.ascontiguousarray(counts_RP.T).astype(np.float32)

    def total(self, rows: Array, values: Array) -> Array:
        return np.asarray(self._binned(rows, np.zeros(len(rows), int), 1, values)[0], float)

    def mean(self, rows: Array, values: Array) -> Array:
        return _divide(self.total(rows, values), self.total(rows, np.ones(len(rows))))

    def auc(self, rows: Array, labels: Array, risks: Array) -> Array:
        levels, positives_LR = self._positives(rows, labels, risks)
        negative = labels == 0
        # A negative stay lies half below the levels that it ties with.
        sides = [levels.searchsorted(risks[negative], "left")]
        sides += [levels.searchsorted(risks[negative], "right")]
        below_LR = self._below(np.tile(rows[negative], 2), np.concatenate(sides), len(levels))
        wins = (positives_LR * below_LR[:-1]).sum(0, dtype=float)
        return _divide(wins, positives_LR.sum(0, dtype=float) * below_LR[-1])

    def auprc(self, rows: Array, labels: Array, risks: Array) -> Array:
        levels, positives_LR = self._positives(rows, labels, risks)
        below_LR = self._below(rows, levels.searchsorted(risks, "right"), len(levels))
        hits_LR = positives_LR[::-1].cumsum(0)[::-1]
        precision_LR = hits_LR / np.maximum(below_LR[-1] - below_LR[:-1], 1)
        return _divide((positives_LR * precision_LR).sum(0, dtype=float), positives_LR.sum(0))

    def _positives(self, rows: Array, labels: Array, risks: Array) -> tuple[Array, Array]:
        levels, level_of = np.unique(risks[labels == 1], return_inverse=True)
        return levels, self._binned(rows[labels == 1], level_of, len(levels))

    def _below(self, rows: Array, first_level_above: Array, levels: int) -> Array:
        """How many of `rows` lie below each level, and last how many there are."""
        return self._binned(rows, first_level_above, levels + 1).cumsum(0)

    def _binned(self, rows: Array, bins: Array, size: int, values: Array | None = None) -> Array:
        weights = np.ones(len(rows), np.float32) if values is None else values.astype(np.float32)
        shape = size, len(self.counts_PR)
        members = csr_array((weights, (bins, self.patient_of[rows])), shape=shape)
        return np.asarray(members @ self.counts_PR)


def _divide(top: Array, bottom: Array) -> Array:
    return np.asarray(np.divide(top, bottom, out=np.full(len(top), np.nan), where=bottom > 0))
