"""One row of numbers for each stay, as the classical models read it."""

from collections.abc import Iterator

import numpy as np
import torch

from rra_ray.config.train import TrialSettings
from rra_ray.data.features import Array, Features, select_columns
from rra_ray.data.schema import Schema
from rra_ray.models.classical.readings import reading_count, readings
from rra_ray.models.codes import code_indicators
from rra_ray.models.trends import trend_count, trends

_STAYS_IN_CACHE = 512


class Summariser:
    def __init__(self, settings: TrialSettings, schema: Schema, code_vectors: Array | None) -> None:
        self._summary = settings.model.summaries
        self._inputs = settings.inputs
        self._columns = select_columns(schema, settings.inputs)
        self.code_vectors = code_vectors

    def __call__(self, features: Features[Array]) -> Array:
        """B x summaries, NaN where a static number is unknown or `measured` lacks readings."""
        starts = range(0, max(1, len(features.static_BS)), _STAYS_IN_CACHE)
        parts = (features.take(slice(start, start + _STAYS_IN_CACHE)) for start in starts)
        return np.concatenate([np.column_stack([*self._blocks(p)]) for p in parts], dtype="f")

    def codes(self, codes_BK: Array) -> Array:
        """The last columns."""
        present = code_indicators(torch.tensor(codes_BK), len(self._columns.codes)).numpy()
        return present if self.code_vectors is None else present @ self.code_vectors

    def input_of_column(self) -> Array:
        """For the columns before the codes, counting channels and then static features."""
        channels, chart, masks = self._columns.channels, self._inputs.chart, self._inputs.masks
        each, static = list(range(len(channels))), enumerate(self._columns.static, len(channels))
        inputs = [index for index, feature in static for _ in feature.categories or [0]]
        if self._summary == "trends":
            return np.array(inputs + each * trend_count(self._inputs))
        if self._summary in ("course", "measured"):
            count = reading_count(self._inputs, measured_only=self._summary == "measured")
            return np.array(inputs + each * count)
        if self._summary == "windows":
            return np.array(inputs + each * (18 * chart + 4 * masks))
        numeric = [index for index in each if not channels[index].levels]
        levels = [index for index in each for _ in channels[index].levels]
        statistics = numeric * (4 if self._summary == "rich" else 2) + levels
        return np.array(inputs + statistics * chart + each * masks)

    def _blocks(self, features: Features[Array]) -> Iterator[Array]:
        for values_B, feature in zip(features.static_BS.T, self._columns.static, strict=True):
            count = len(feature.categories)
            yield values_B[:, None] == np.arange(count) if count else values_B
        if self._summary == "trends":
            yield trends(features.map(torch.tensor), self._inputs).numpy()
        elif self._summary in ("course", "measured"):
            yield from readings(features, self._inputs, measured_only=self._summary == "measured")
        else:
            yield from self._channel_blocks(features)
        if self._columns.codes:
            yield self.codes(features.codes_BK)

    def _channel_blocks(self, features: Features[Array]) -> Iterator[Array]:
        windows = _windows(self._columns.hours) if self._summary == "windows" else [slice(None)]
        if self._inputs.chart:
            # With hours first, every statistic is a sum or a comparison of whole rows.
            values_TBC = np.ascontiguousarray(features.values_BTC.swapaxes(0, 1))
            if self._summary == "windows":
                yield from _window_statistics(values_TBC, windows)
            else:
                yield from self._lin_statistics(values_TBC)
        if self._inputs.masks:
            yield from (features.measured_BTC[:, hours].sum(1, np.float32) for hours in windows)

    def _lin_statistics(self, values_TBC: Array) -> Iterator[Array]:
        channels, hours = self._columns.channels, len(values_TBC)
        numeric_TBC = values_TBC[..., [not channel.levels for channel in channels]].astype(float)
        # A flat series must give exactly zero, or scaling would magnify its rounding errors.
        change_TBC = numeric_TBC - numeric_TBC[0]
        powers_TP = np.vander(np.arange(hours), 3, increasing=True)
        # Least squares is linear in the values, so one small matrix serves every stay.
        intercept, slope = np.tensordot(np.linalg.pinv(powers_TP[:, :2]), change_TBC, 1)
        yield from (intercept + numeric_TBC[0], slope)
        if self._summary == "rich":
            yield np.tensordot(np.linalg.pinv(powers_TP)[2], change_TBC, 1)
            yield change_TBC.std(0)
        for index, channel in enumerate(channels):
            series_TB = np.ascontiguousarray(values_TBC[..., index])
            yield from ((series_TB == np.float32(level)).mean(0) for level in channel.levels)


def _windows(hours: int) -> list[slice]:
    """All hours, their first half, their last half and their last quarter."""
    half, quarter = max(1, hours // 2), max(1, hours // 4)
    return [slice(None), slice(half), slice(-half, None), slice(-quarter, None)]


def _window_statistics(values_TBC: Array, windows: list[slice]) -> Iterator[Array]:
    for hours in windows:
        own_TBC = values_TBC[hours]
        # Measured from the last value, a flat series has a spread of exactly zero.
        change_TBC = own_TBC - own_TBC[-1]
        yield from (own_TBC[-1] + change_TBC.mean(0), change_TBC.std(0))
        yield from (own_TBC.min(0), own_TBC.max(0))
        if hours.start is None:  # The other windows end with the same value as the first.
            yield own_TBC[-1]
