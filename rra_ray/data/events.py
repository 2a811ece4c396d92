"""Streaming a table of timed readings onto the hourly grid, for every source alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from rra_ray.data.channels import Floats
from rra_ray.data.grid import HourlyGrid, Integers
from rra_ray.data.progress import Progress
from rra_ray.data.tables.file import TableFile
from rra_ray.data.tables.ids import BLANK
from rra_ray.data.tables.rows import Rows
from rra_ray.data.units import SAME, Conversion, conversions, unit_key
from rra_ray.data.windows import Windows

_NO_TIME = np.datetime64("NaT", "s").view(np.int64)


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


@dataclass(frozen=True)
class EventTable:
    """A file, its items, and which of its columns plays which part."""

    file: TableFile
    items: Sequence[Item]
    time: str | None
    """Without one, a reading is as of the stay's start."""
    stay: str | None = None
    patient: str | None = None
    item: str | None = None
    label: str | None = None
    """Names the item of a row whose `item` says only "Value"."""
    value: str | None = None
    text: str | None = None
    """Holds the words, where `value` holds only numbers."""
    unit: str | None = None
    error: str | None = None
    minutes_from_entry: bool = False
    drop_text_values: bool = False


@dataclass
class Findings:
    """What one table turned out to hold."""

    table: EventTable
    seen: set[int]
    rows: int = 0
    placed: int = 0
    unplaced: int = 0
    """Rows without a time, or without an id that the stays have."""
    unusual: Integers | int = 0
    """By item, the readings outside its usual range less those inside."""


def read_events(
    tables: Sequence[EventTable], windows: Windows, grid: HourlyGrid, progress: Progress
) -> list[Findings]:
    # The items of a wide table are its columns, which the header has already shown.
    findings = [Findings(t, set() if t.item else set(range(len(t.items)))) for t in tables]
    for found in findings:
        scan = _Scan(found, windows, grid)
        for rows in found.table.file.scan(progress):
            found.rows += len(rows)
            scan.add(rows)
    return findings


class _Scan:
    def __init__(self, found: Findings, windows: Windows, grid: HourlyGrid) -> None:
        self._found, self._table, self._windows, self._grid = found, found.table, windows, grid
        items = found.table.items
        self._item_numbers = {item.name: number for number, item in enumerate(items)}
        self._channel = np.array([grid.positions[item.channel] for item in items])
        self._conversion = np.array([item.conversion for item in items], float)
        self._usual = np.array([item.usual for item in items])

    def add(self, rows: Rows) -> None:
        """Narrow the rows step by step, so that few cells are ever parsed."""
        table = self._table
        if table.item:
            item = rows.lookup(table.item, self._item_numbers, -1).astype(np.int64)
            if table.label and table.label in rows:
                vague = rows.lookup(table.item, {"Value": 1}, 0) == 1
                item[vague] = rows.where(vague).lookup(table.label, self._item_numbers, -1)
            rows, item = rows.where(item >= 0), item[item >= 0]
            self._found.seen.update(np.flatnonzero(np.bincount(item)).tolist())
        else:
            # An item's words may give a number to what is elsewhere a blank, such as "None".
            filled = [rows.filled(i.name, [""]) for i in table.items]
            rows = rows.where(np.logical_or.reduce(filled))
        stay, time = self._place(rows)
        keep = self._windows.contain(stay, time)
        if table.error and table.error in rows:
            keep &= rows.numbers(table.error) != 1
        stay, second = stay[keep], time[keep] - self._windows.opens[stay[keep]]
        if table.item and table.value:
            columns = [(table.value, item)]
        else:
            columns = [(i.name, np.full(len(rows), number)) for number, i in enumerate(table.items)]
        for column, item in columns:
            # Cells outside the cohort are read too, as they show which decimal mark is in use.
            values = rows.numbers_or_texts(column)[keep]
            values = self._convert(rows.where(keep), column, item[keep], values)
            self._count_unusual(item[keep], values)
            self._grid.add(stay, self._channel[item[keep]], second, values)

    def _count_unusual(self, item: Integers, values: Floats) -> None:
        if np.isfinite(self._usual).any():
            low, high = self._usual[item].T
            votes = np.where((values < low) | (values > high), 1, -1) * np.isfinite(values)
            self._found.unusual += np.bincount(item, votes, len(self._usual)).astype(np.int64)

    def _place(self, rows: Rows) -> tuple[Integers, Integers]:
        """Each row's stay number, -1 outside the cohort, and its time in seconds."""
        table, windows = self._table, self._windows
        row = windows.stay_ids.find(rows, table.stay) if table.stay else np.full(len(rows), BLANK)
        if table.minutes_from_entry or not table.time:
            minutes = rows.numbers(table.time) if table.time else np.zeros(len(rows))
            time = windows.entry[row.clip(0)] + (np.nan_to_num(minutes) * 60).astype(np.int64)
            time[np.isnan(minutes)] = _NO_TIME
        else:
            time = rows.times(table.time).view(np.int64)
        stay, known = windows.of_source_rows(row), row >= 0
        if table.patient and (nameless := row == BLANK).any():
            patient = windows.patient_ids.find(rows.where(nameless), table.patient)
            stay[nameless] = windows.of_patients(patient, time[nameless])
            known[nameless] = patient >= 0
        placed = int((known & (time != _NO_TIME)).sum())
        self._found.placed += placed
        self._found.unplaced += len(rows) - placed
        return stay, time

    def _convert(self, rows: Rows, column: str, item: Integers, values: Floats) -> Floats:
        """In each channel's unit; a text that is dropped becomes infinite, and so implausible."""
        table = self._table
        present = np.flatnonzero(np.bincount(item)).tolist()
        for number in (number for number in present if table.items[number].words):
            # A column of numbers beside the words takes precedence over them.
            worded = (item == number) & (~np.isfinite(values) if table.text else True)
            if worded.any():
                words = table.items[number].words
                scores = rows.where(worded).lookup(table.text or column, words, np.nan)
                values[worded] = np.where(np.isnan(scores), values[worded], scores)
        scale, offset = self._conversion[item].T
        converted: Floats = values * scale + offset
        if table.unit:
            has_unit = np.isfinite(values) & rows.filled(table.unit)
            for number in present:
                stated = has_unit & (item == number)
                converted[stated] = self._from_units(rows.where(stated), number, values[stated])
        if not table.drop_text_values:
            rows.refuse(np.isinf(converted), column, "is not a number")
        return converted

    def _from_units(self, rows: Rows, number: int, values: Floats) -> Floats:
        variable = self._grid.variables[self._channel[number]]
        known, column = conversions(variable), str(self._table.unit)
        units = rows.text(column)
        for unit in units.unique():
            own = (units == unit).to_numpy()
            if unit_key(unit) not in known:
                choices = ", ".join(filter(None, known))
                rows.refuse(own, column, f"is not a unit of {variable.name} ({choices})")
            scale, offset = known[unit_key(unit)]
            values[own] = values[own] * scale + offset
        return values
