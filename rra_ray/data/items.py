"""The things that a table charts, which of them each row holds, and what its cell means."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from rra_ray.data.channels import Floats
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
        self._cells: dict[str, int] = {}
        self._numbers: dict[str, int] = {}
        self._readers: list[list[int]] = []

    @property
    def found(self) -> list[str]:
        """In the order of their numbers."""
        return list(self._numbers)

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
        cells = text.to_pylist()
        if new := list(set(cells).difference(self._cells)):
            names = map(self._name_number, fold(new).to_pylist())
            self._cells.update(zip(new, names, strict=True))
        return np.array([self._cells[cell] for cell in cells], np.int64)

    def _name_number(self, name: str) -> int:
        matches = [at for at, pattern in self._patterns if pattern.fullmatch(name)]
        # Of a channel's items, the first that matches reads the row.
        last_first = sorted([*self._by_name.get(name, ()), *matches], reverse=True)
        if not last_first:
            return _VAGUE if name == "value" else _UNWANTED
        if name not in self._numbers:
            self._numbers[name] = len(self._readers)
            self._readers.append(list({self._items[at].channel: at for at in last_first}.values()))
        return self._numbers[name]


class Meanings:
    """The numbers that a table's cells stand for, by the `words` and `means` of their items."""

    def __init__(self, items: Sequence[Item]) -> None:
        words = [fold(list(item.words)).to_pylist() for item in items]
        self._words = {word: at for at, word in enumerate({w for own in words for w in own})}
        # The last column is for the texts that no item knows.
        self._scores = np.full((len(items), len(self._words) + 1), np.nan)
        for scores, item, own in zip(self._scores, items, words, strict=True):
            scores[[self._words[word] for word in own]] = list(item.words.values())
        self._means = np.array([item.means for item in items], float)
        self._has_words = np.array([bool(item.words) for item in items])
        self._is_state = np.array([bool(item.lasts) for item in items])

    def read(
        self, rows: Rows, column: str, text: str | None, item: Integers, values: Floats
    ) -> Floats:
        """`values` are the numbers of `column`; the words are there too, or else in `text`."""
        means, has_words = self._means[item], self._has_words[item]
        fixed = ~np.isnan(means)
        given = ~np.isnan(values)
        if text and (unsure := fixed & ~given).any():
            given[unsure] = rows.where(unsure).filled(text)
        # Beside words, a state's number is only their code.
        on = given & ((values != 0) | has_words)
        values = np.where(has_words & self._is_state[item], np.nan, values)
        values = np.where(fixed & on, means, values)
        # A measurement's column of numbers takes precedence over the words beside it.
        if (worded := has_words & (~np.isfinite(values) | fixed | (not text))).any():
            word = rows.where(worded).lookup(text or column, self._words, -1).astype(np.int64)
            scores = self._scores[item[worded], word]
            values[worded] = np.where(np.isnan(scores), values[worded], scores)
        return values


def spread(counts: Integers) -> tuple[Integers, Integers]:
    """Each position as often as its count, and beside it 0, 1, 2 and so on."""
    which = np.repeat(np.arange(len(counts)), counts)
    return which, np.arange(len(which)) - (counts.cumsum() - counts)[which]
