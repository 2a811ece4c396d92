"""From arrays to stays in a dataset's columns, with nothing learned from them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from rra_ray.data.arrays import arguments
from rra_ray.data.draft import RESERVED_COLUMNS
from rra_ray.data.own_columns import dataset_name
from rra_ray.data.writer import hourly_lists
from rra_ray.errors import UserError

_STAYS_IN_CACHE = 64
_FEW_STAYS = 256


@dataclass(frozen=True)
class ArrayStays:
    """In the order given, and under the names that a dataset would give their columns."""

    frame: pd.DataFrame
    """Static features as floats or texts, subgroups as texts, and perhaps `codes`."""
    series_NTC: NDArray[Any]
    """Without series, it has one hour and no channel."""
    units: dict[str, str]
    """By channel, in order."""
    static: tuple[str, ...]
    subgroups: tuple[str, ...]
    notes: list[str]

    def grid(self, rows: NDArray[np.intp]) -> NDArray[np.float32]:
        """Channels by those stays by hours."""
        _, hours, channels = self.series_NTC.shape
        grid_CNT = np.empty((channels, len(rows), hours), np.float32)
        for start in range(0, len(rows), _STAYS_IN_CACHE):
            some = slice(start, start + _STAYS_IN_CACHE)
            grid_CNT[:, some] = self.series_NTC[rows[some]].transpose(2, 0, 1)
        return grid_CNT

    def table(self) -> pa.Table:
        """One row a stay, as `Dataset.read` gives them, without ids or labels."""
        types = {name: pa.float32() if self.is_number(name) else pa.string() for name in self.frame}
        types |= {"codes": pa.list_(pa.string())} if "codes" in types else {}
        columns = {name: pa.array(self.frame[name]).cast(kind) for name, kind in types.items()}
        grids = self.grid(np.arange(len(self.frame)))
        return pa.table(columns | dict(zip(self.units, map(hourly_lists, grids), strict=True)))

    def is_number(self, column: Any) -> bool:
        return bool(self.frame[column].dtype == np.float32)


def read_arrays(
    series: Any,
    *,
    channels: Any = None,
    static: Any = None,
    subgroups: Any = None,
    codes: Any = None,
    beside: Mapping[str, Any] | None = None,
    known: Mapping[str, Collection[str]] | None = None,
) -> ArrayStays:
    """`beside` holds further arguments with an entry for each stay, which must line up too.

    `known` holds a trained model's categories, by feature.
    """
    static = None if static is None else arguments.as_frame(static, "static")
    subgroups = None if subgroups is None else arguments.as_frame(subgroups, "subgroups")
    if series is None and (static is None or static.columns.empty) and codes is None:
        raise UserError("Give series, static or both: a model needs something to read.")
    if series is None and channels is not None:
        raise UserError("channels names the last axis of series, and series is None.")
    series_NTC = None if series is None else arguments.read_series(series)
    given = {"series": series_NTC, "static": static, "subgroups": subgroups, "codes": codes}
    count = arguments.check_aligned(given | dict(beside or {}))
    series_NTC = np.empty((count, 1, 0), np.float32) if series_NTC is None else series_NTC

    names, notes = _Names(), list[str]()
    units = {names.take(name, "channels"): unit for name, unit in _channels(channels, series_NTC)}
    features = {
        (own := names.take(name, "static")): _feature(cells, (known or {}).get(own, ()), notes)
        for name, cells in ({} if static is None else static).items()
    }
    groups = {
        names.take(name, "subgroups"): arguments.read_groups(cells, "subgroups", notes)
        for name, cells in ({} if subgroups is None else subgroups).items()
    }
    frame = pd.DataFrame(features | groups, index=range(count))
    if codes is not None:
        lists = pa.array(arguments.read_codes(codes), pa.list_(pa.string()))
        frame["codes"] = pd.arrays.ArrowExtensionArray(lists)
    return ArrayStays(frame, series_NTC, units, tuple(features), tuple(groups), notes)


def _feature(cells: "pd.Series[Any]", known: Collection[str], notes: list[str]) -> "pd.Series[Any]":
    """Texts that a model knows as they stand skip the cleaning, which is slow for a single stay."""
    if known and len(cells) <= _FEW_STAYS:
        texts = [None if pd.isna(cell) is True else str(cell) for cell in cells]
        if all(text is None or text in known for text in texts):
            return pd.Series(texts, dtype="string")
    return arguments.read_feature(cells, notes)


def _channels(channels: Any, series_NTC: NDArray[Any]) -> list[tuple[Any, str]]:
    """Each one's name and unit."""
    _, hours, count = series_NTC.shape
    if channels is None:
        return [(f"channel_{number}", "") for number in range(count)]
    if isinstance(channels, set) or not hasattr(channels, "__len__"):
        raise UserError("channels must list a name for each channel of series, in order.")
    names = [channels] if isinstance(channels, str) else list(channels)
    if len(names) != count:
        raise UserError(
            f"channels has {len(names)} names, and series has {count} channels on its last axis."
            + " If its hours come last, give series.swapaxes(1, 2)." * (len(names) == hours)
        )
    units = channels if isinstance(channels, Mapping) else {}
    return [(name, str(units.get(name) or "")) for name in names]


class _Names:
    """Channels, static features and subgroups are all columns of one table."""

    def __init__(self) -> None:
        self._taken: dict[str, str] = {}

    def take(self, given: Any, argument: str) -> str:
        name = dataset_name(str(given))
        if not name or name in RESERVED_COLUMNS:
            raise UserError(
                f"{argument} cannot have the name {given!r}: a name needs a letter or digit, and "
                f"{', '.join(RESERVED_COLUMNS)} are a dataset's own. Drop or rename it."
            )
        if name in self._taken:
            raise UserError(
                f"{given!r} in {argument} and {self._taken[name]} would both be the column "
                f"{name!r}. Drop or rename one."
            )
        self._taken[name] = f"{given!r} in {argument}"
        return name
