"""From timed readings, in any order and any number, to one value per channel and hour."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import IO

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rra_ray.data.channels import (
    GCS_PARTS,
    VARIABLES,
    Floats,
    Variable,
    is_plausible,
    to_clinical_units,
)
from rra_ray.data.draft import STAYS_PER_PART, Part
from rra_ray.data.schema import Channel

Integers = NDArray[np.int64]
HOUR = 3600
_READINGS_IN_MEMORY = 1_000_000
_CELLS_IN_MEMORY = 15_000_000


@dataclass(frozen=True)
class Window:
    hours: int
    from_discharge: bool
    """The last hours of the stay, counted back from its end; else the first hours."""

    @property
    def seconds(self) -> int:
        return self.hours * HOUR

    def hour_of(self, second: Integers) -> Integers:
        """An instant on a boundary joins the hour that lies further from the anchor."""
        return np.clip((second - self.from_discharge) // HOUR, 0, self.hours - 1)


def has_reading(
    grid_CNT: NDArray[np.float32], channels: Sequence[Channel], states: Collection[str]
) -> NDArray[np.bool_]:
    """Whether each stay has any in these channels; that a treatment was not given is none."""
    read_N = np.zeros(grid_CNT.shape[1], bool)
    for channel, grid_NT in zip(channels, grid_CNT, strict=False):
        read_N |= (np.abs(grid_NT) > 0 if channel.name in states else ~np.isnan(grid_NT)).any(
            axis=1
        )
    return read_N


class HourlyGrid:
    """Holds readings in a scratch file, and bins them one group of stays at a time.

    A reading is one 64-bit word: its stay, channel and second above the bits of its value. One
    plain sort then orders a group, brings duplicates together and erases the order of the rows.
    """

    def __init__(
        self,
        variables: Sequence[Variable],
        window: Window,
        scratch: IO[bytes],
        hidden: Sequence[Variable] = (),
    ) -> None:
        """The `hidden` variables are binned too, but are no channels of the dataset."""
        self.channels = tuple(variable.channel for variable in variables)
        wanted = [*variables, *hidden]
        needed = [variable.unless for variable in wanted if variable.unless]
        needed += GCS_PARTS if VARIABLES["gcs_total"] in wanted else ()
        by_name: dict[str, Variable] = {}
        for variable in [*wanted, *(VARIABLES[name] for name in needed)]:
            by_name.setdefault(variable.name, variable)
        self.variables = list(by_name.values())
        self.positions = {variable.name: index for index, variable in enumerate(self.variables)}
        self.window = window
        self.plausible: Counter[str] = Counter()
        self.implausible: Counter[str] = Counter()
        self._low = np.array([variable.low for variable in self.variables])
        self._high = np.array([variable.high for variable in self.variables])
        self._discrete = np.array([variable.discrete for variable in self.variables], bool)
        self._summed = np.array([variable.hourly == "sum" for variable in self.variables])
        self._span = window.seconds + 1
        self._group_size = min(1000, 2**32 // max(1, len(self.variables) * self._span))
        self._scratch = scratch
        self._extents: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
        self._pending: list[tuple[Integers, NDArray[np.uint64]]] = []

    def add(self, stay: Integers, channel: Integers, second: Integers, value: Floats) -> None:
        """Take readings by stay number, channel position and second since the window opens."""
        value = value.copy()
        for position in np.flatnonzero(np.bincount(channel)):
            if (variable := self.variables[position]).other_unit:
                rows = np.flatnonzero(channel == position)
                value[rows] = to_clinical_units(variable, value[rows])
        keep = is_plausible(value, self._low[channel], self._high[channel], self._discrete[channel])
        dropped = ~keep & ~np.isnan(value)
        for counter, counted in ((self.plausible, keep), (self.implausible, dropped)):
            counts = np.bincount(channel[counted]).tolist()
            counter.update(dict(zip(self.positions, counts, strict=False)))
        group, member = np.divmod(stay[keep], self._group_size)
        place = (member * len(self.variables) + channel[keep]) * self._span + second[keep]
        self._pending.append((group, _pack(place, value[keep].astype(np.float32))))
        if sum(len(group) for group, _ in self._pending) > _READINGS_IN_MEMORY:
            self._spill()

    def measured(self, stays: int) -> NDArray[np.bool_]:
        found = (has_reading(grid, self.channels, self.states) for grid in self.groups(stays))
        return np.concatenate(list(found))

    @property
    def states(self) -> set[str]:
        return {variable.name for variable in self.variables if variable.hourly == "state"}

    def parts(self, stays: pd.DataFrame) -> Iterator[Part]:
        """Bin the readings of `stays`, whose index holds their numbers in ascending order."""
        numbers = stays.index.to_numpy()
        grids: list[NDArray[np.float32]] = []
        written = taken = 0
        size = min(
            STAYS_PER_PART, _CELLS_IN_MEMORY / max(1, len(self.channels) * self.window.hours)
        )
        for group, grid_CNT in enumerate(self.groups(numbers[-1] + 1)):
            first = group * self._group_size
            until = int(np.searchsorted(numbers, first + self._group_size))
            grids.append(grid_CNT[: len(self.channels)].take(numbers[taken:until] - first, axis=1))
            taken = until
            if taken - written >= size or taken == len(numbers):
                yield Part(stays.iloc[written:taken], np.concatenate(grids, axis=1))
                grids, written = [], taken

    def groups(self, stays: int) -> Iterator[NDArray[np.float32]]:
        """All `variables` by stays by hours, for the stays below that number, a group at a time."""
        self._spill()
        for group, first in enumerate(range(0, stays, self._group_size)):
            chunks = []
            for start, size in self._extents[group]:
                self._scratch.seek(start)
                chunks.append(self._scratch.read(size))
            grid_CNT = self._bin(np.sort(np.frombuffer(b"".join(chunks), np.uint64)))
            yield grid_CNT[:, : stays - first]

    def _spill(self) -> None:
        if not self._pending:
            return
        groups, words = (np.concatenate(arrays) for arrays in zip(*self._pending, strict=True))
        self._pending = []
        sizes = np.bincount(groups) * words.itemsize
        # NumPy sorts narrow integers in linear time.
        order = np.argsort(groups.astype(np.min_scalar_type(len(sizes))), kind="stable")
        starts = self._scratch.seek(0, 2) + sizes.cumsum() - sizes
        self._scratch.write(words[order].data)
        for group in np.flatnonzero(sizes):
            self._extents[int(group)].append((starts[group], sizes[group]))

    def _bin(self, words: NDArray[np.uint64]) -> NDArray[np.float32]:
        if "gcs_total" in self.positions:
            words = np.sort(np.concatenate([words, self._summed_gcs(words)]))
        place, value = _unpack(self._without_voided(words))
        # The same reading is often charted under two items, and again by the laboratory.
        fresh = _starts(place) | _starts(value.astype(np.float64).round(2))
        series, second = np.divmod(place[fresh], self._span)
        value = value[fresh]
        cell = series * self.window.hours + self.window.hour_of(second)
        shape = (self._group_size, len(self.variables), self.window.hours)
        grid = np.full(np.prod(shape), np.nan, np.float32)
        starts = np.flatnonzero(_starts(cell))
        counts = np.diff(starts, append=len(cell))
        channel = series[starts] % len(self.variables)
        sums = np.add.reduceat(value, starts, dtype=np.float64)
        grid[cell[starts]] = sums / np.where(self._summed[channel], 1, counts)
        rows = np.repeat(self._discrete[channel] & (counts > 1), counts)
        cells, modes = _latest_modes(cell[rows], value[rows].round())
        grid[cells] = modes
        return grid.reshape(shape).transpose(1, 0, 2)

    def _without_voided(self, words: NDArray[np.uint64]) -> NDArray[np.uint64]:
        pairs = [(at, self.positions[v.unless]) for at, v in enumerate(self.variables) if v.unless]
        if not pairs:
            return words
        place, value = _unpack(words)
        marks = place[value == 1]
        channel = marks // self._span % len(self.variables)
        voided = [marks[channel == mark] + (own - mark) * self._span for own, mark in pairs]
        return words[~pd.Index(place).isin(np.concatenate(voided))]

    def _summed_gcs(self, words: NDArray[np.uint64]) -> NDArray[np.uint64]:
        """A total for each instant that has all three parts and no charted total."""
        place, value = _unpack(words)
        channel = place // self._span % len(self.variables)
        total = self.positions["gcs_total"]
        scores = []
        for name in (*GCS_PARTS, "gcs_total"):
            rows = np.flatnonzero(channel == self.positions[name])
            rows = rows[_starts(place[rows])]
            as_total = place[rows] + (total - self.positions[name]) * self._span
            scores.append(pd.Series(value[rows], as_total))
        eye, motor, verbal, charted = scores
        summed = (eye + motor + verbal).dropna()
        summed = summed[~summed.index.isin(charted.index)]
        return _pack(summed.index.to_numpy(), summed.to_numpy(np.float32))


def _pack(place: Integers, value: NDArray[np.float32]) -> NDArray[np.uint64]:
    return np.asarray(place << 32 | value.view(np.uint32)).view(np.uint64)


def _unpack(words: NDArray[np.uint64]) -> tuple[Integers, NDArray[np.float32]]:
    return (words >> np.uint64(32)).view(np.int64), words.astype(np.uint32).view(np.float32)


def _starts(values: NDArray[np.number]) -> NDArray[np.bool_]:
    """Where each run of equal values begins."""
    starts = np.ones(len(values), bool)
    starts[1:] = values[1:] != values[:-1]
    return starts


def _latest_modes(
    cell: Integers, value: NDArray[np.float32]
) -> tuple[Integers, NDArray[np.float32]]:
    """Each cell's most frequent value; the rows are in time order, and a tie takes the latest."""
    levels, level = np.unique(value, return_inverse=True)
    _, pair, counts = np.unique(cell * len(levels) + level, return_inverse=True, return_counts=True)
    merit = counts[pair] * len(cell) + np.arange(len(cell))
    starts = np.flatnonzero(_starts(cell))
    return cell[starts], value[np.maximum.reduceat(merit, starts) % max(len(cell), 1)]
