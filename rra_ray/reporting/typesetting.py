"""How a table's text is broken into lines to fit a printed page, in LaTeX and in Word alike."""

import re
import textwrap
from dataclasses import dataclass, replace
from functools import cached_property

from rra_ray.reporting.blocks import Table

# In characters, at the size of a journal's tables.
_COLUMN, _PAGE, _GAP, _NARROWEST = 52, 100, 2, 14


@dataclass(frozen=True)
class Column:
    heading: list[str]
    cells: list[list[str]]
    """The lines of each."""
    numeric: bool
    characters: int

    @cached_property
    def longest(self) -> int:
        return max(len(line) for lines in (self.heading, *self.cells) for line in lines)

    @property
    def wraps(self) -> bool:
        return self.longest > self.characters


def typeset(table: Table) -> list[Column]:
    """Too wide a table puts each interval under its estimate, and then wraps its longest text."""
    for stacked in (False, True):
        columns = [_column(table, index, stacked) for index in range(len(table.columns))]
        if _width(columns) <= _PAGE:
            return columns
    for limit in range(_PAGE, _NARROWEST - 1, -1):
        columns = [
            own if own.numeric else replace(own, characters=min(own.characters, limit))
            for own in columns
        ]
        if _width(columns) <= _PAGE:
            break
    return columns


def estimate_and_spread(number: str) -> list[str]:
    """A number without an interval or a spread stays whole."""
    return re.split(" (?=[(±])", number)


def fits_a_column(columns: list[Column]) -> bool:
    return _width(columns) <= _COLUMN


def _width(columns: list[Column]) -> int:
    return sum(column.characters + _GAP for column in columns)


def _column(table: Table, index: int, stacked: bool) -> Column:
    heading, texts = table.columns[index], [row[index] for row in table.texts]
    if index == 0:
        texts = [text * (not again) for text, again in zip(texts, table.repeats, strict=True)]
    if not table.numeric[index]:
        return Column([heading], [[t] for t in texts], False, max(map(len, [heading, *texts])))
    texts = [text.replace("-", "\N{MINUS SIGN}") for text in texts]
    cells = [estimate_and_spread(text) if stacked else [text] for text in texts]
    characters = max(len(line) for lines in [heading.split(), *cells] for line in lines)
    lines = textwrap.wrap(heading, characters, break_on_hyphens=False)
    return Column(lines or [""], cells, True, characters)
