"""Streaming a table of timed readings onto the hourly grid, for every source alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from rra_ray.data.channels import Floats
from rra_ray.data.grid import HourlyGrid, Integers
from rra_ray.data.held import COPY_SECONDS, UNREVISED, HeldReadings
from rra_ray.data.items import Item, ItemNames, Meanings
from rra_ray.data.request import Progress
from rra_ray.data.tables.file import TableFile
from rra_ray.data.tables.ids import BLANK
from rra_ray.data.tables.rows import Rows
from rra_ray.data.units import conversions, unit_key
from rra_ray.data.windows import Windows

_NO_TIME = np.datetime64("NaT", "s").view(np.int64)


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
    stated_unit: str | None = None
    """Matters only to an item's `scale_by_unit`, where `unit` must always be a known one."""
    end: str | None = None
    recorded: str | None = None
    """When a row became known; where that is blank or absent, its `time` stands."""
    revised: bool = False
    """A row replaces those of the same item and time that were recorded before it."""
    errors: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By column, the texts that void a row."""
    stops: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By column, the texts that make a row's reading 0."""
    parallel: bool = False
    """Its items run side by side, as drugs do, so one that stops says nothing of the others."""
    patchy: bool = False
    """Some hospitals do not fill it, and their silence does not mean that nothing was given."""
    minutes_from_entry: int = 0
    """Where times count from the stay's start, the minutes in their unit."""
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
    hospitals: set[int] = field(default_factory=set)
    """Those that fill a patchy table."""


def read_events(
    tables: Sequence[EventTable], windows: Windows, grid: HourlyGrid, progress: Progress
) -> list[Findings]:
    # The items of a wide table are its columns, which the header has already shown.
    findings = [Findings(t, set() if t.item else set(range(len(t.items)))) for t in tables]
    held = HeldReadings(windows, grid)
    leads = _leads(tables, grid)
    for found in findings:
        scan = _Scan(found, windows, grid, held, leads)
        for rows in found.table.file.scan(progress):
            found.rows += len(rows)
            scan.add(rows)
    for channel in np.flatnonzero(leads >= 0).tolist():
        name = grid.variables[channel].name
        own = [found for found in findings if any(i.channel == name for i in found.table.items)]
        is_state = any(i.lasts for found in own for i in found.table.items if i.channel == name)
        patchy = [found.hospitals for found in own if found.table.patchy]
        held.release(channel, is_state, set().union(*patchy) if patchy else None)
    return findings


def _leads(tables: Sequence[EventTable], grid: HourlyGrid) -> Integers:
    """For each channel that must be held, how long before a window a row can matter; else -1."""
    leads = np.full(len(grid.variables), -1)
    for table in tables:
        for item in table.items:
            channel = grid.positions[item.channel]
            lead = max(item.lasts or 0, item.repeats * COPY_SECONDS)
            if lead or table.revised or grid.variables[channel].hourly == "sum":
                leads[channel] = max(leads[channel], lead)
    return leads


class _Scan:
    def __init__(
        self,
        found: Findings,
        windows: Windows,
        grid: HourlyGrid,
        held: HeldReadings,
        leads: Integers,
    ) -> None:
        self._found, self._table, self._windows, self._grid = found, found.table, windows, grid
        self._held = held
        items = found.table.items
        self._names, self._meanings = ItemNames(items), Meanings(items)
        self._channel = np.array([grid.positions[item.channel] for item in items])
        self._conversion = np.array([item.conversion for item in items], float)
        self._usual = np.array([item.usual for item in items])
        self._lasts = np.array([item.lasts or 0 for item in items])
        self._repeats = np.array([item.repeats for item in items])
        self._is_held = leads[self._channel] >= 0
        self._lead = leads[self._channel].clip(0)

    def add(self, rows: Rows) -> None:
        """Narrow the rows step by step, so that few cells are ever parsed."""
        table, windows = self._table, self._windows
        if table.patchy:
            self._note_hospitals(rows)
        if table.item:
            rows, name, item = self._names.find(rows, table.item, table.label)
            self._found.seen.update(np.flatnonzero(np.bincount(item)).tolist())
            lead = self._lead[item]
        else:
            # An item's words may give a number to what is elsewhere a blank, such as "None".
            filled = [rows.filled(i.name, [""]) for i in table.items]
            rows = rows.where(np.logical_or.reduce(filled))
            lead = np.zeros(len(rows), np.int64)
        row, stay, time = self._place(rows, lead)
        again, others = windows.overlapping(np.where(row == BLANK, stay, -1), time, lead)
        if len(again):
            each = np.concatenate([np.arange(len(rows)), again])
            rows, row, time, lead = rows.take(each), row[each], time[each], lead[each]
            stay = np.concatenate([stay, others])
            if table.item:
                name, item = name[each], item[each]
        end = self._times(rows, table.end, row) if table.end else time
        keep = windows.contain(stay, time, lead + (end.clip(time) - time)) & (time != _NO_TIME)
        recorded = time.copy()
        recorded[keep] = self._recorded(rows.where(keep), row[keep], time[keep])
        keep &= recorded <= windows.last[stay]
        keep[keep] = ~_marked(rows.where(keep), table.errors)
        kept, stay, time, end = rows.where(keep), stay[keep], time[keep], end[keep]
        if table.item:
            columns = [(table.value, name[keep], item[keep])]
        else:
            numbers = (np.full(len(kept), number) for number in range(len(table.items)))
            columns = [(i.name, n, n) for i, n in zip(table.items, numbers, strict=True)]
        for column, name, item in columns:
            # Cells outside the cohort are read too, as they show which decimal mark is in use.
            values = rows.numbers_or_texts(column)[keep] if column else np.ones(len(kept))
            values = self._convert(kept, str(column), item, values)
            self._count_unusual(item, values)
            channel, hold = self._channel[item], self._is_held[item]
            # In a wide table, a blank is another panel's cell and withdraws nothing.
            hold &= bool(table.item) | ~np.isnan(values)
            second = time - windows.opens[stay]
            self._grid.add(stay[~hold], channel[~hold], second[~hold], values[~hold])
            if hold.any():
                # An interval without an end is taken as one reading.
                bounded = (end >= time) & bool(table.end)
                names = self._names.found if table.item else [i.name for i in table.items]
                readings = {
                    "stay": stay,
                    "second": second,
                    "value": values,
                    "name": self._held.numbers(names)[name],
                    "lasts": np.where(bounded, end.clip(time) - time, self._lasts[item]),
                    "revision": recorded[keep] - time if table.revised else UNREVISED,
                    "bounded": bounded,
                    "parallel": table.parallel,
                    "repeats": self._repeats[item],
                }
                self._held.add(channel, hold, readings)

    def _note_hospitals(self, rows: Rows) -> None:
        """A row from after its stay's window does not count, or a 0 would foretell it."""
        windows = self._windows
        row = windows.stay_ids.find(rows, str(self._table.stay))
        new = (row >= 0) & ~np.isin(windows.hospital_of_row[row], list(self._found.hospitals))
        rows, row = rows.where(new), row[new]
        stay, time = windows.of_source_rows(row), self._times(rows, self._table.time, row)
        known = np.maximum(time, self._recorded(rows, row, time)) <= windows.last[stay]
        self._found.hospitals.update(np.unique(windows.hospital_of_row[row[known | (stay < 0)]]))

    def _count_unusual(self, item: Integers, values: Floats) -> None:
        if np.isfinite(self._usual).any():
            low, high = self._usual[item].T
            votes = np.where((values < low) | (values > high), 1, -1) * np.isfinite(values)
            self._found.unusual += np.bincount(item, votes, len(self._usual)).astype(np.int64)

    def _times(self, rows: Rows, column: str | None, row: Integers) -> Integers:
        if column and not self._table.minutes_from_entry:
            return rows.times(column).view(np.int64)
        since = rows.numbers(column) if column else np.zeros(len(rows))
        seconds = (np.nan_to_num(since) * 60 * self._table.minutes_from_entry).round()
        time = self._windows.entry[row.clip(0)] + seconds.astype(np.int64)
        return np.where(np.isnan(since), _NO_TIME, time)

    def _recorded(self, rows: Rows, row: Integers, time: Integers) -> Integers:
        column = self._table.recorded
        if not (column and column in rows):
            return time
        recorded = self._times(rows, column, row)
        return np.where(recorded == _NO_TIME, time, recorded)

    def _place(self, rows: Rows, lead: Integers) -> tuple[Integers, Integers, Integers]:
        """Each row's source row, its stay number, -1 outside the cohort, and its time."""
        table, windows = self._table, self._windows
        row = windows.stay_ids.find(rows, table.stay) if table.stay else np.full(len(rows), BLANK)
        time = self._times(rows, table.time, row)
        stay, known = windows.of_source_rows(row), row >= 0
        if table.patient and (nameless := row == BLANK).any():
            patient = windows.patient_ids.find(rows.where(nameless), table.patient)
            stay[nameless] = windows.of_patients(patient, time[nameless], lead[nameless])
            known[nameless] = patient >= 0
        placed = int((known & (time != _NO_TIME)).sum())
        self._found.placed += placed
        self._found.unplaced += len(rows) - placed
        return row, stay, time

    def _convert(self, rows: Rows, column: str, item: Integers, values: Floats) -> Floats:
        """In each channel's unit; a text that is dropped becomes infinite, and so implausible."""
        table = self._table
        present = np.flatnonzero(np.bincount(item)).tolist()
        scale, offset = self._conversion[item].T
        values = self._meanings.read(rows, column, table.text, item, values)
        for number in present:
            charted = table.items[number]
            if charted.scale_by_unit and table.stated_unit and table.stated_unit in rows:
                own = item == number
                by_unit = rows.where(own).lookup
                scale[own] = by_unit(table.stated_unit, charted.scale_by_unit, scale[own][0])
        values[_marked(rows, table.stops)] = 0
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


def _marked(rows: Rows, marks: Mapping[str, Sequence[str]]) -> NDArray[np.bool_]:
    """Which rows have one of the texts in its column, where the table has that column."""
    marked = np.zeros(len(rows), bool)
    for column in filter(rows.__contains__, marks):
        marked |= rows.lookup(column, dict.fromkeys(marks[column], 1), 0) == 1
    return marked
