"""The things that a table charts, and which of them each row holds."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from rra_ray.data.grid import Integers
from rra_ray.data.tables.rows import Rows, fold
from rra_ray.data.units import SAME, Conversion

_UNWANTED, _VAGUE = -1, -2


@dataclass(frozen=True)
class Item:
    """One thing that a table charts: a value of its item column, or else one of its columns."""

    name: str
    channel: str
    conversion: Conversion = SAME
    words: Mapping[str, float] = field(default_factory=dict)
    """The numbers that texts stand for."""
    usual: tuple[float, float] = (-np.inf, np.inf)
    """Where most readings lie, unless they are in another unit."""
    pattern: re.Pattern[str] | None = None
    """Matches the names that it stands for, in place of `name`."""
    scale_by_unit: Mapping[str, float] = field(default_factory=dict)
    means: float | None = None
    """What any reading stands for that is neither 0 nor among `words`."""
    lasts: int | None = None
    """For how many seconds a state holds; None for an item that is no state."""
    repeats: bool = False
    """It often copies another item of its channel."""


class ItemNames:
    """Numbers the wanted names of an item column as they turn up."""

    def __init__(self, items: Sequence[Item]) -> None:
        self._items = items
        self._by_name = defaultdict(list)
        for number, name in enumerate(fold([item.name for item in items]).to_pylist()):
            self._by_name[name].append(number)
        self._patterns = [(at, item.pattern) for at, item in enumerate(items) if item.pattern]
        self._numbers: dict[str, int] = {}
        self._readers: list[list[int]] = []

    def find(self, rows: Rows, column: str, label: str | None) -> tuple[Rows, Integers, Integers]:
        """The wanted rows, once for each channel that reads them, with their names and items."""
        name = rows.parse(column, self._number)
        vague = name == _VAGUE
        if label and label in rows and vague.any():
            name[vague] = rows.where(vague).parse(label, self._number)
        wanted = np.flatnonzero(name >= 0)
        counts = np.array([len(readers) for readers in self._readers], np.int64)
        items = np.array([item for readers in self._readers for item in readers], np.int64)
        which, nth = spread(counts[name[wanted]])
        name = name[wanted[which]]
        return rows.take(wanted[which]), name, items[(counts.cumsum() - counts)[name] + nth]

    def _number(self, text: pa.StringArray) -> Integers:
        names = fold(text).to_pylist()
        for name in set(names).difference(self._numbers):
            matches = [at for at, pattern in self._patterns if pattern.fullmatch(name)]
            # Of a channel's items, the first that matches reads the row.
            last_first = sorted([*self._by_name.get(name, ()), *matches], reverse=True)
            if readers := {self._items[at].channel: at for at in last_first}:
                self._numbers[name] = len(self._readers)
                self._readers.append(list(readers.values()))
            else:
                self._numbers[name] = _VAGUE if name == "value" else _UNWANTED
        return np.array([self._numbers[name] for name in names], np.int64)


def spread(counts: Integers) -> tuple[Integers, Integers]:
    """Each position as often as its count, and beside it 0, 1, 2 and so on."""
    which = np.repeat(np.arange(len(counts)), counts)
    return which, np.arange(len(which)) - (counts.cumsum() - counts)[which]
