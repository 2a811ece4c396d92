"""From resampled values to an estimate with a standard error. Axes: F fits, R resamples."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy.special import expit, logit, stdtr, stdtrit

from rra_ray.data.features import Array

ALPHA = 0.05
POWER = 0.8
MIN_PATIENTS = 5
"""With fewer patients in either class, no interval is given."""
UNSEEN_SD = 0.02
"""By how much, at most, the sd of a model's AUC over fits is taken to exceed the one observed."""
USEFUL_MARGIN = 0.05
"""An interval of AUCs that reaches further than this to either side says too little."""
_FELT_RATIO = 1.5
_MORE_FITS = 4
_ROUNDING = 1e-13

Shortage = Literal["stays", "fits"]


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

    @cached_property
    def noise_FR(self) -> Array:
        noise_FR = np.nan_to_num(self.resamples_FR - self.values_F[:, None])
        return np.asarray(noise_FR - noise_FR.mean(1, keepdims=True))


class Pool(NamedTuple):
    """What a typical variant's spread is made of, and how well all of them together know it."""

    explained: float = np.inf
    excess: float = 0.0
    freedom: float = 0.0


@dataclass(frozen=True)
class Level:
    """A way in which fits repeat: equally large units, compared within their parent."""

    unit_F: Array
    parent_F: Array
    same_stays: bool = True

    @cached_property
    def units(self) -> int:
        return len(set(self.unit_F))

    @cached_property
    def freedom(self) -> int:
        return self.units - len(set(self.parent_F))

    @cached_property
    def _deviator(self) -> Array:
        return _averager(self.unit_F) - _averager(self.parent_F)

    def spread(self, values: Array) -> float:
        """The variance of the mean over fits that the scatter of units implies."""
        return float(np.mean((self._deviator @ values) ** 2)) / self.freedom

    def pool(self, variants: Sequence[Resampled]) -> Pool:
        if len(variants) < 2:
            return Pool()
        kept = 1.0
        if not self.same_stays:
            # A fold's hard stays lower every variant's AUC, and would drown the training.
            kept -= 1 / len(variants)
            mean = Resampled(
                np.mean([own.values_F for own in variants], 0),
                np.mean([own.resamples_FR for own in variants], 0),
            )
            variants = [own - mean for own in variants]
        explained = np.array([self.spread(own.noise_FR) for own in variants]) / kept
        spreads = np.maximum([self.spread(own.values_F) / kept for own in variants], explained)
        if not np.median(explained) > _ROUNDING:
            return Pool()
        # Welch's count, in which steady variants add little; and medians, which one failing
        # variant cannot inflate.
        freedom = self.freedom * kept * spreads.sum() ** 2 / (spreads**2).sum()
        return Pool(float(np.median(explained)), float(np.median(spreads - explained)), freedom)


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float
    freedom: float
    worst: "Estimate | None" = None
    """With the most training variance that is plausible. No interval is wider than its own."""
    best: "Estimate | None" = None
    """As it would be without luck in training, and with several times as many fits."""
    unit: float = 1.0
    """What a step of 1 in AUC amounts to in this measure."""

    def interval(self, alpha: float = ALPHA) -> Interval:
        half = self._margin(1 - alpha / 2)
        return Interval(self.value, self.value - half, self.value + half)

    def gap_interval(self, alpha: float = ALPHA) -> Interval:
        """For a difference of two shares, which cannot pass 1."""
        return Interval(*np.clip(self.interval(alpha), -1, 1).tolist())

    def loss_interval(self) -> Interval:
        """For a value above 0, on the log scale."""
        factor = float(np.exp(self._margin(1 - ALPHA / 2) / self.value))
        return Interval(self.value, self.value / factor, self.value * factor)

    def share_interval(self) -> Interval:
        """For a value between 0 and 1, on the logit scale. At either end there is none."""
        if not (0 < self.value < 1 and self.error > 0):
            return Interval(self.value, np.nan, np.nan)
        half = self._margin(1 - ALPHA / 2) / (self.value * (1 - self.value))
        low, high = expit(logit(self.value) + np.array([-half, half]))
        return Interval(self.value, float(low), float(high))

    @property
    def p_value(self) -> float:
        if self.error == 0:
            return 1.0 if self.value**2 < _ROUNDING else np.nan
        p_value = float(2 * stdtr(self.freedom, -abs(self.value) / self.error))
        return min(p_value, self.worst.p_value) if self.worst else p_value

    def detectable(self, alpha: float) -> float:
        """The true value that a test at `alpha` would tell from zero with the chance POWER."""
        return self._margin(1 - alpha / 2) + self._margin(POWER)

    def shortages(self, alpha: float = ALPHA) -> frozenset[Shortage]:
        """What it would take more of to make the interval useful."""
        margin, least = (own._margin(1 - alpha / 2) for own in (self, self.best or self))
        if margin <= USEFUL_MARGIN * self.unit:
            return frozenset()
        if least <= USEFUL_MARGIN * self.unit:
            return frozenset(["fits"])
        return frozenset(["stays", "fits"] if margin > _FELT_RATIO * least else ["stays"])

    def _margin(self, share: float) -> float:
        margin = float(stdtrit(self.freedom, share)) * self.error
        return min(margin, self.worst._margin(share)) if self.worst else margin


def estimate(
    resampled: Resampled,
    patients: int,
    levels: Sequence[tuple[Level, Pool]] = (),
    models: int = 1,
    unit: float = 1.0,
) -> Estimate:
    """The mean over fits of one trained model's statistic, or of a difference of two `models`.

    `patients` counts those of the rarer class. Where the units of a level, finest first, scatter
    more than resampling patients explains, the excess joins the variance.
    """
    value = float(resampled.values_F.mean())
    if patients < MIN_PATIENTS or np.isnan(value):
        return Estimate(value, np.nan, np.nan)
    sampling = float(resampled.noise_FR.mean(0).var(ddof=1))
    if sampling < _ROUNDING:
        return Estimate(value, 0.0, patients - 1)
    if not (levels and models):
        return Estimate(value, sampling**0.5, patients - 1, unit=unit)
    doubt, training, within, lasting = sampling**2 / (patients - 1), 0.0, 0.0, sampling
    for depth, (level, pool) in enumerate(levels):
        explained = level.spread(resampled.noise_FR)
        borrowed = pool.excess * min(explained / pool.explained, models)
        excess = max(max(level.spread(resampled.values_F) - explained, borrowed) - within, 0)
        spread = min(explained, sampling) + within + excess
        # A few fits can agree by luck, so their doubt stays even where they show no excess. For
        # groups of them, Satterthwaite's excess**2 proves too bold and Hillis's spread**2 too shy.
        doubt += spread * (excess if depth else spread) / max(level.freedom, pool.freedom)
        training += excess
        if not depth:
            within = excess
            lasting -= min(explained, sampling) * (1 - 1 / _MORE_FITS) * level.same_stays
    unseen = unit * UNSEEN_SD * (models / min(level.units for level, _ in levels)) ** 0.5
    worst = Estimate(value, (sampling + (training**0.5 + unseen) ** 2) ** 0.5, patients - 1)
    best = Estimate(value, lasting**0.5, patients - 1)
    variance = sampling + training
    return Estimate(value, variance**0.5, variance**2 / doubt, worst, best, unit)


def _averager(group_F: Array) -> Array:
    same_FF = group_F[:, None] == group_F
    return np.asarray(same_FF / same_FF.sum(1, keepdims=True))
