"""A table as CSV and Markdown, in which a user's text stays text."""

import re

import pandas as pd

from rra_ray.reporting.blocks import Cell, Spread, Table
from rra_ray.stats.intervals import Interval
from rra_ray.study.spreadsheet import csv_text

# More digits would give away the counts behind a ratio.
_DIGITS = 4


def as_csv(table: Table, outcome: str) -> str:
    rows = [
        {key: value for column, cell in row.items() for key, value in _fields(column, cell).items()}
        | {"label_name": outcome}
        for row in table.rows
    ]
    frame = pd.DataFrame(rows, dtype=object)
    return csv_text(frame[[*frame.columns.drop("label_name"), "label_name"]])


def as_markdown(table: Table, outcome: str) -> str:
    def line(cells: list[str]) -> str:
        return f"| {' | '.join(map(_markdown, cells))} |"

    rule = f"|{'|'.join('---:' if numeric else '---' for numeric in table.numeric)}|"
    lines = [f"**{_markdown(table.title)}**", "", line(table.columns), rule]
    return "\n".join([*lines, *map(line, table.texts), "", _markdown(_note(table, outcome)), ""])


def _fields(column: str, cell: Cell) -> dict[str, object]:
    """An interval or a spread takes a column for each of its numbers."""
    if isinstance(cell, Interval | Spread):
        names = [column, *(f"{column} {part}" for part in cell._fields[1:])]
        return {name: round(number, _DIGITS) for name, number in zip(names, cell, strict=True)}
    if isinstance(cell, float):
        return {column: round(cell, _DIGITS) or float(f"{cell:.1g}")}
    return {column: cell}


def _note(table: Table, outcome: str) -> str:
    return f"Outcome: {outcome}. {table.note}".strip()


def one_line(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f]+", " ", text)


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", one_line(text))
