"""From stays in a table to the arrays that a model takes, still in clinical units."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rra_ray.config.train import InputSettings
from rra_ray.data.schema import Schema, StaticFeature
from rra_ray.errors import UserError, nearest

Array = NDArray[Any]
Values = TypeVar("Values")
Other = TypeVar("Other")


@dataclass(frozen=True)
class Features(Generic[Values]):
    """NumPy arrays or tensors. Axes: B stays, S static features, T hours, C channels, K codes."""

    static_BS: Values
    """Numbers, or the index of a category; NaN if unknown."""
    values_BTC: Values
    """Gaps filled forward, then backward, then with the channel's normal value."""
    measured_BTC: Values
    codes_BK: Values
    """One more than the index in `Schema.codes`, padded with zeros."""

    def map(self, change: Callable[[Values], Other]) -> "Features[Other]":
        return Features(*map(change, vars(self).values()))

    def take(self, rows: Any) -> "Features[Values]":
        return Features(*(values[rows] for values in vars(self).values()))


def select_columns(schema: Schema, inputs: InputSettings) -> Schema:
    """The part of a dataset's columns that `inputs` lets a model see."""
    channels = [channel.name for channel in schema.channels]
    chosen = _columns("channels", inputs.channels or channels, channels)
    dropped = _columns("drop", inputs.drop, channels + [feature.name for feature in schema.static])
    hours = inputs.first_hours or inputs.last_hours or schema.hours
    if hours > schema.hours:
        key = "first_hours" if inputs.first_hours else "last_hours"
        raise UserError(f"inputs.{key} is {hours}, but the dataset has {schema.hours} hours.")
    if inputs.codes and not schema.codes:
        raise UserError("inputs.codes is on, but the dataset has no diagnosis codes.")
    kept = chosen - dropped if inputs.chart or inputs.masks else set()
    selected = Schema(
        hours=hours,
        static=tuple(f for f in schema.static if inputs.demographics and f.name not in dropped),
        channels=tuple(c for c in schema.channels if c.name in kept),
        codes=schema.codes if inputs.codes else (),
    )
    if not (selected.static or selected.channels or selected.codes):
        raise UserError("The `inputs` settings leave a model nothing to read in this dataset.")
    return selected


def encode(stays: pa.Table, schema: Schema, inputs: InputSettings) -> Features[Array]:
    """Categories and codes are numbered by `schema`, which may come from another dataset."""
    columns = select_columns(schema, inputs)
    static = np.empty((len(stays), len(columns.static)), np.float32)
    for index, feature in enumerate(columns.static):
        static[:, index] = _static_values(stays[feature.name], feature)
    # Hours are cut before gaps are filled, or an hour left out would leak in.
    hours = slice(columns.hours) if inputs.first_hours else slice(-columns.hours, None)
    values = np.empty((len(stays), columns.hours, len(columns.channels)), np.float32)
    measured = np.empty(values.shape, bool)
    for index, channel in enumerate(columns.channels):
        series = pc.list_flatten(stays[channel.name]).to_numpy().reshape(-1, schema.hours)[:, hours]
        measured[..., index] = ~np.isnan(series)
        values[..., index] = _fill(series, channel.normal)
    return Features(static, values, measured, code_numbers(stays, columns.codes))


def _columns(key: str, names: Sequence[str], valid: Sequence[str]) -> set[str]:
    """A set of `prepare` gives those of its members that are there, unless a column is so named."""
    found = set(names).intersection(valid)
    for name in (name for name in names if name not in valid):
        # Their tables take time to load, which most workers need not spend.
        from rra_ray.data.channels import CHANNEL_SETS
        from rra_ray.data.history import FEATURE_SETS

        sets = CHANNEL_SETS | FEATURE_SETS
        if name not in sets:
            hint = nearest(name, [*valid, *sets])
            raise UserError(f"inputs.{key}: the dataset has no {name!r}. {hint}")
        if not (members := set(sets[name]).intersection(valid)):
            kind = "channel" if key == "channels" else "column"
            raise UserError(f"inputs.{key}: the dataset has no {kind} of the set {name!r}.")
        found |= members
    return found


def _static_values(column: pa.ChunkedArray, feature: StaticFeature) -> Array:
    if feature.categories:
        column = pc.index_in(column.cast(pa.string()), pa.array(feature.categories))
    return np.asarray(column.cast(pa.float64()).to_numpy())


def _fill(series_BT: Array, normal: float) -> Array:
    measured = ~np.isnan(series_BT)
    own_or_first = np.where(measured, np.arange(measured.shape[1]), measured.argmax(1)[:, None])
    source = np.maximum.accumulate(own_or_first, axis=1)
    filled: Array = np.take_along_axis(series_BT, source, axis=1)
    return np.where(np.isnan(filled), np.float32(normal), filled)


def code_numbers(stays: pa.Table, vocabulary: Sequence[str]) -> Array:
    if not vocabulary:
        return np.zeros((len(stays), 0), np.int32)
    codes = stays["codes"].combine_chunks()
    found = pc.index_in(pc.list_flatten(codes), pa.array(vocabulary))
    rows = pc.list_parent_indices(codes).filter(found.is_valid()).to_numpy()
    places = np.arange(len(rows)) - np.searchsorted(rows, rows)
    numbers = np.zeros((len(stays), places.max(initial=0) + 1), np.int32)
    numbers[rows, places] = found.drop_null().to_numpy() + 1
    return numbers
