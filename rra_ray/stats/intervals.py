"""From resampled values to an estimate with a standard error. Axes: F fits, R resamples."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit, stdtr, stdtrit

from rra_ray.data.features import Array

ALPHA = 0.05
POWER = 0.8
MIN_PATIENTS = 5
"""With fewer patients in either class, no interval is given."""
_ROUNDING = 1e-13


class Interval(NamedTuple):
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Resampled:
    """One statistic of each fit, on the stays as they are and in each resample of patients."""

    values_F: Array
    resamples_FR: Array

    def __sub__(self, other: Self) -> Self:
        return type(self)(self.values_F - other.values_F, self.resamples_FR - other.resamples_FR)


@dataclass(frozen=True)
class Level:
    """A way in which fits repeat: equally large units, compared within their parent."""

    unit_F: Array
    parent_F: Array

    @property
    def freedom(self) -> int:
        return len(set(self.unit_F)) - len(set(self.parent_F))

    def spread(self, values: Array) -> float:
        """The variance of the mean over fits that the scatter of units implies."""
        deviations = (_averager(self.unit_F) - _averager(self.parent_F)) @ values
        return float(np.mean(deviations**2)) / self.freedom


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float
    freedom: float

    def interval(self, alpha: float = ALPHA) -> Interval:
        half = self._quantile(1 - alpha / 2) * self.error
        return Interval(self.value, self.value - half, self.value + half)

    def gap_interval(self, alpha: float = ALPHA) -> Interval:
        """For a difference of two shares, which cannot pass 1."""
        return Interval(*np.clip(self.interval(alpha), -1, 1).tolist())

    def share_interval(self) -> Interval:
        """For a value between 0 and 1, on the logit scale. At either end there is none."""
        if not (0 < self.value < 1 and self.error > 0):
            return Interval(self.value, np.nan, np.nan)
        error = self.error / (self.value * (1 - self.value))
        _, low, high = expit(Estimate(logit(self.value), error, self.freedom).interval())
        return Interval(self.value, float(low), float(high))

    @property
    def p_value(self) -> float:
        if self.error == 0:
            return 1.0 if self.value**2 < _ROUNDING else np.nan
        return float(2 * stdtr(self.freedom, -abs(self.value) / self.error))

    def detectable(self, alpha: float) -> float:
        """The true value that a test at `alpha` would tell from zero with the chance POWER."""
        return (self._quantile(1 - alpha / 2) + self._quantile(POWER)) * self.error

    def _quantile(self, share: float) -> float:
        return float(stdtrit(self.freedom, share))


def estimate(
    resampled: Resampled, patients: int, fits: Level | None = None, groups: Sequence[Level] = ()
) -> Estimate:
    """The mean over fits. `patients` counts those of the rarer class.

    Where `fits` on the same stays, or `groups` of fits, scatter more than resampling patients
    explains, the excess joins the variance. Each part brings its own degrees of freedom.
    """
    value = float(resampled.values_F.mean())
    if patients < MIN_PATIENTS or np.isnan(value):
        return Estimate(value, np.nan, np.nan)
    noise_FR = np.nan_to_num(resampled.resamples_FR - resampled.values_F[:, None])
    noise_FR -= noise_FR.mean(1, keepdims=True)
    variance = float(noise_FR.mean(0).var(ddof=1))
    if variance < _ROUNDING:
        return Estimate(value, 0.0, patients - 1)
    doubt, training = variance**2 / (patients - 1), 0.0
    if fits and fits.freedom:
        explained = fits.spread(noise_FR)
        training = max(fits.spread(resampled.values_F) - explained, 0)
        # A few fits can agree by luck, so this doubt stays even where they show no excess.
        doubt += (explained + training) ** 2 / fits.freedom
        variance += training
    for level in (level for level in groups if level.freedom):
        spread = level.spread(resampled.values_F)
        excess = max(spread - level.spread(noise_FR) - training, 0)
        # Between Satterthwaite's excess**2, which proves too bold, and Hillis's spread**2.
        doubt += excess * spread / level.freedom
        variance += excess
    return Estimate(value, variance**0.5, variance**2 / doubt)


def _averager(group_F: Array) -> Array:
    same_FF = group_F[:, None] == group_F
    return np.asarray(same_FF / same_FF.sum(1, keepdims=True))
