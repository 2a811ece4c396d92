"""Summaries that follow each channel from reading to reading: its level, changes and recency."""

from collections.abc import Iterator

import numpy as np

from rra_ray.config.train import InputSettings
from rra_ray.data.features import Array, Features

_COURSE, _MEASURED, _TIMING = 15, 11, 3


def reading_count(inputs: InputSettings, *, measured_only: bool) -> int:
    return (_MEASURED if measured_only else _COURSE) * inputs.chart + _TIMING * inputs.masks


def readings(
    features: Features[Array], inputs: InputSettings, *, measured_only: bool
) -> Iterator[Array]:
    """`reading_count` arrays of B x C."""
    # With hours first, every statistic is a sum or a comparison of whole rows.
    values_TBC = np.ascontiguousarray(features.values_BTC.swapaxes(0, 1))
    measured_TBC = np.ascontiguousarray(features.measured_BTC.swapaxes(0, 1))
    hours, count_BC = len(values_TBC), measured_TBC.sum(0, np.float32)
    age_T11 = np.arange(hours - 1, -1, -1, dtype=np.float32)[:, None, None]
    since_BC = np.where(measured_TBC, age_T11, 2 * hours).min(0)
    if inputs.chart:
        counted_TBC = measured_TBC if measured_only else np.ones_like(age_T11)
        levels, changes = _levels_and_changes(values_TBC, counted_TBC, count_BC, since_BC)
        if measured_only:
            yield from (np.where(count_BC > 0, own, np.nan) for own in levels)
            yield from (np.where(count_BC > 1, own, np.nan) for own in changes)
        else:
            yield from (*levels, *changes)
            for late_TBC in (values_TBC[-max(1, hours // share) :] for share in (2, 4)):
                yield from (late_TBC.min(0), late_TBC.max(0))
    if inputs.masks:
        yield from (count_BC, _mean(measured_TBC, 0.5 ** (6 * age_T11 / hours)), since_BC)


def _levels_and_changes(
    values_TBC: Array, counted_TBC: Array, count_BC: Array, since_BC: Array
) -> tuple[list[Array], list[Array]]:
    hours, last_BC = len(values_TBC), values_TBC[-1]
    age_T11 = np.arange(hours - 1, -1, -1, dtype=np.float32)[:, None, None] / hours
    # Measured from the last value, a flat series gives exact results, not rounding noise.
    offset_TBC = values_TBC - last_BC
    means = [_mean(offset_TBC, counted_TBC * 0.5 ** (pace * age_T11)) for pace in (0, 16, 5)]
    extremes = [values_TBC[0], last_BC, values_TBC.min(0), values_TBC.max(0)]
    quarter = max(1, hours // 4)
    # Gaps are filled forward, so the hour before a reading holds the reading before it.
    before_1BC = (hours - 2 - since_BC[None]).clip(0).astype(np.intp)
    return [*extremes, *(last_BC + own for own in means)], [
        np.sqrt(_mean(np.square(offset_TBC - means[0]), counted_TBC)),
        offset_TBC[-quarter:].mean(0) - offset_TBC[:quarter].mean(0),
        last_BC - np.take_along_axis(values_TBC, before_1BC, 0)[0],
        np.abs(np.diff(values_TBC, axis=0)).sum(0) / np.maximum(count_BC - 1, 1),
    ]


def _mean(series_TBC: Array, weights_TBC: Array) -> Array:
    """Zero where nothing has weight."""
    total_BC = weights_TBC.sum(0, np.float32)
    return np.asarray((series_TBC * weights_TBC).sum(0) / np.where(total_BC > 0, total_BC, 1))
