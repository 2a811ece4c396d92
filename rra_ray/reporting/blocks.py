"""What a report is made of. Sections compute these; the page and the files only render them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from rra_ray.analysis.verdict import interval_words
from rra_ray.stats.intervals import Interval

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Spread(NamedTuple):
    mean: float
    sd: float


class Gap(Interval):
    """A difference, shown with its sign."""


class PValue(float):
    """Never shown as zero."""


Cell = str | int | float | Interval | Spread | None
Row = dict[str, Cell]


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    rows: list[Row]
    note: str = ""

    @cached_property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows for column in row))

    @cached_property
    def texts(self) -> list[list[str]]:
        columns = self.columns
        return [[cell_text(row.get(column)) for column in columns] for row in self.rows]

    @cached_property
    def repeats(self) -> list[bool]:
        """For each row, whether its first cell is that of the row above."""
        firsts = [row[0] for row in self.texts]
        return [cell == above for cell, above in zip(firsts, [None, *firsts], strict=False)]

    @cached_property
    def numeric(self) -> list[bool]:
        return [not any(isinstance(row.get(c), str) for row in self.rows) for c in self.columns]


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    draw: Callable[[], "Figure"]
    note: str = ""


@dataclass(frozen=True)
class Text:
    words: str
    warning: bool = False


Block = Table | Chart | Text


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    blocks: Sequence[Block]


def cell_text(cell: Cell) -> str:
    match cell:
        case None:
            return ""
        case str():
            return cell
        case Interval():
            return interval_words(cell, signed=isinstance(cell, Gap))
        case Spread():
            return f"{cell.mean:.3f} ± {cell.sd:.3f}"
        case PValue() if cell < 0.001:
            return "<0.001"
        case int():
            return f"{cell:,}"
        case _:
            return "" if math.isnan(cell) else f"{cell:z.3f}"
