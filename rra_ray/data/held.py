"""Readings that can be judged only beside the others: revisions, copies, volumes and states."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from rra_ray.data.channels import Variable, is_plausible, to_clinical_units
from rra_ray.data.grid import HOUR, HourlyGrid
from rra_ray.data.states import hourly_states
from rra_ray.data.windows import Windows

COPY_SECONDS = HOUR
"""MetaVision's copy of a laboratory result can be an hour late."""
UNREVISED = np.iinfo(np.int32).min
_READING = np.dtype(
    [
        *((field, np.int32) for field in ("stay", "second", "name", "lasts", "revision")),
        *((field, bool) for field in ("bounded", "parallel", "repeats")),
        ("value", np.float64),
    ]
)


class HeldReadings:
    """Keeps a channel's readings until every table is read, and then hands them to the grid."""

    def __init__(self, windows: Windows, grid: HourlyGrid) -> None:
        self._windows, self._grid = windows, grid
        self._batches: defaultdict[int, list[NDArray[Any]]] = defaultdict(list)
        self._names: dict[str, int] = {}

    def numbers(self, names: Iterable[str]) -> NDArray[np.int64]:
        """Each table numbers its own items, but their readings meet here."""
        return np.array([self._names.setdefault(own, len(self._names)) for own in names], np.int64)

    def add(
        self, channel: NDArray[np.int64], hold: NDArray[np.bool_], fields: Mapping[str, ArrayLike]
    ) -> None:
        rows = np.flatnonzero(hold)
        rows = rows[np.argsort(channel[rows].astype(np.int16), kind="stable")]
        readings = np.empty(len(rows), _READING)
        for name, cells in fields.items():
            readings[name] = np.broadcast_to(cells, len(hold))[rows]
        counts = np.bincount(channel[rows])
        for position, end in zip(np.flatnonzero(counts), counts[counts > 0].cumsum(), strict=True):
            self._batches[int(position)].append(readings[end - counts[position] : end])

    def release(self, channel: int, is_state: bool, hospitals: Collection[int] | None) -> None:
        """`hospitals` are those whose silence means 0, if not all."""
        windows, grid = self._windows, self._grid
        variable = grid.variables[channel]
        # As raw bytes, since NumPy joins records field by field.
        joined = np.frombuffer(b"".join(b.data for b in self._batches.pop(channel, [])), _READING)
        readings = pd.DataFrame({name: joined[name] for name in _READING.fields or ()})
        readings = _without_copies(_latest_revisions(readings).dropna(), variable)
        if is_state:
            silent = np.isin(windows.hospital, list(hospitals or ())) | (hospitals is None)
            batches = hourly_states(readings, windows, grid.window, silent)
        else:
            stay, second = readings["stay"].to_numpy(), readings["second"].to_numpy()
            readings = readings[windows.contain(stay, second + windows.opens[stay])]
            if variable.hourly == "sum":
                readings = self._hourly_sums(readings, variable)
            batches = iter([readings])
        for batch in batches:
            stay, second = (batch[name].to_numpy(np.int64) for name in ("stay", "second"))
            grid.add(stay, np.full(len(stay), channel), second, batch["value"].to_numpy())

    def _hourly_sums(self, readings: pd.DataFrame, variable: Variable) -> pd.DataFrame:
        """Two catheters may give one volume at one time, and an irrigant counts against them."""
        readings = readings.drop_duplicates(["stay", "second", "name", "value"])
        hour = self._grid.window.hour_of(readings["second"].to_numpy())
        readings = readings.assign(second=hour * HOUR + 1)
        absurd = readings["value"].abs() > max(variable.high, -variable.low)
        sums = readings[~absurd].groupby(["stay", "second"], as_index=False)["value"].sum()
        return pd.concat([sums, readings[absurd]], join="inner")


def _latest_revisions(readings: pd.DataFrame) -> pd.DataFrame:
    revision = readings["revision"]
    if (revision == UNREVISED).all():
        return readings
    latest = readings.groupby(["stay", "name", "second"], sort=False)["revision"].transform("max")
    return readings[(revision == UNREVISED) | (revision == latest)]


def _without_copies(readings: pd.DataFrame, variable: Variable) -> pd.DataFrame:
    """A copy has an original at the same instant, or one of the same value within the hour."""
    repeats = readings["repeats"].to_numpy()
    if not repeats.any():
        return readings
    value = to_clinical_units(variable, readings["value"].to_numpy())
    original = ~repeats & is_plausible(value, variable.low, variable.high)
    stay = readings["stay"].to_numpy(np.int64)
    level = pd.factorize(value.round(2))[0]
    copy = np.zeros(repeats.sum(), bool)
    for series, reach in ((stay, 0), (pd.factorize(stay << 32 | level)[0], COPY_SECONDS)):
        key = (series << 32) + readings["second"].to_numpy()
        originals = np.sort(key[original])
        near = np.searchsorted(originals, key[repeats] - reach)
        copy |= near < np.searchsorted(originals, key[repeats] + reach, "right")
    return readings.drop(readings.index[repeats][copy])
