"""The readings of a MEDS dataset: by a mapping's codes, or as the tables of MIMIC-IV."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rra_ray.data.events import EventTable
from rra_ray.data.held import COPY_SECONDS
from rra_ray.data.items import Item
from rra_ray.data.request import Progress, silent
from rra_ray.data.sources.concept_tables import Layout
from rra_ray.data.sources.folder import Folder
from rra_ray.data.sources.meds_shards import (
    REQUIRED,
    Shards,
    as_frame,
    instants,
    matches,
    with_codes,
)
from rra_ray.data.sources.meds_task import Samples
from rra_ray.data.tables.file import TableFile
from rra_ray.data.tables.rows import Rows
from rra_ray.data.tables.times import Times
from rra_ray.errors import UserError

MAPPED = "events"
_CODES = {
    MAPPED: "{}",
    "chartevents": "LAB//{}//*",
    "labevents": "LAB//{}//*",
    "outputevents": "SUBJECT_FLUID_OUTPUT//{}//*",
    "procedureevents": "PROCEDURE//START//{}",
    "inputevents": "INFUSION_START//{}",
}
"""How each table's items are spelt as codes."""
_HANDOVER = np.timedelta64(1, "h")
_LONGEST = np.timedelta64(365, "D")

_PLACED = {"patient": "subject_id", "stay": "stay_id", "item": "code", "time": "time"}
_VALUED = _PLACED | {"value": "numeric_value", "drop_text_values": True}
_READINGS = _VALUED | {"text": "text_value", "stated_unit": "code", "recorded": "recorded"}
LAYOUTS: dict[str, Layout | None] = {
    **{table: Layout(table, _READINGS) for table in (MAPPED, "chartevents", "labevents")},
    "outputevents": Layout("outputevents", _READINGS),
    "procedureevents": Layout("procedureevents", _PLACED | {"end": "end"}),
    "inputevents": Layout("inputevents", _VALUED | {"end": "end", "parallel": True}),
    "inputevents_cv": None,
}


class MedsFolder(Folder):
    """Has a table if it has codes of that table's form."""

    def __init__(self, shards: Shards, codes: "pd.Series[str]", samples: Samples | None) -> None:
        super().__init__(shards.folder)
        self._shards, self._codes, self._samples = shards, codes, samples

    def find(self, table: str) -> Path | None:
        return self._path if matches(self._codes, [_CODES[table].format("*")]).any() else None

    def open(
        self,
        table: str,
        columns: Collection[str],
        optional: Collection[str] = (),
        recode: Mapping[str, Mapping[str, str]] | None = None,
    ) -> TableFile:
        return _Events(self._shards, self._samples, table, ())

    def missing(self, table: str, purpose: str = "") -> UserError:
        return UserError(
            f"{self._path} has no code such as MIMIC-IV's {_CODES[table].format('ITEM')}{purpose}. "
            "Choose other --channels, or list your codes under `channels:` in a mapping file."
        )

    def coded(self, tables: Sequence[EventTable]) -> list[EventTable]:
        """With codes for items. Tables that are read alike become one, which saves a pass."""
        alike: dict[str, list[Item]] = {}
        first: dict[str, EventTable] = {}
        for table in tables:
            assert isinstance(table.file, _Events)
            name = table.file.table
            key = name if table.end or name == MAPPED else "readings"
            first.setdefault(key, table)
            alike.setdefault(key, []).extend(_coded(item, name) for item in table.items)
        return [
            replace(first[key], items=items, file=_Events(self._shards, self._samples, key, items))
            for key, items in alike.items()
        ]


def _coded(item: Item, table: str) -> Item:
    if table == MAPPED:
        return item
    code = _CODES[table].format(item.name)
    pattern = re.compile(".*".join(map(re.escape, code.lower().split("*"))))
    scales = {code.removesuffix("*") + unit: scale for unit, scale in item.scale_by_unit.items()}
    return replace(item, name=code, pattern=pattern, scale_by_unit=scales)


class _Events(TableFile):
    """The events of some items, from all shards; with samples, once for each that sees them."""

    def __init__(
        self, shards: Shards, samples: Samples | None, table: str, items: Sequence[Item]
    ) -> None:
        super().__init__(shards.files[0], REQUIRED)
        self.path, self.table = shards.folder, table
        self._shards, self._samples, self._codes = shards, samples, [item.name for item in items]
        self._lead = np.timedelta64(max([COPY_SECONDS, *(i.lasts or 0 for i in items)]), "s")

    def scan(self, progress: Progress = silent) -> Iterator[Rows]:
        timed = self.table in ("procedureevents", "inputevents")
        for rows in self._intervals(progress) if timed else self._readings(progress):
            if not self._samples:
                yield rows
                continue
            start = instants(rows, "time")
            end = instants(rows, "end") if timed else start
            cells = rows.cells.drop_columns("stay_id")
            cells = cells if rows.chosen is None else cells.take(rows.chosen)
            for row, sample in self._samples.holding(rows, start, end + self._lead):
                ids = pa.array(self._samples.listed["stay_id"].take(sample).to_numpy(), pa.string())
                yield Rows(rows.reading, cells.take(row).append_column("stay_id", ids), 1)

    def _readings(self, progress: Progress) -> Iterator[Rows]:
        roles = ["stay_id", "numeric_value", "text_value", *self._shards.roles & {"recorded"}]
        for rows in self._shards.scan(roles, progress):
            if self.table == MAPPED:
                # An event without a value still says that something happened.
                texts = (rows.cells[name].cast(pa.string()) for name in ("text_value", "code"))
                cells = rows.cells.drop_columns("text_value")
                rows = replace(rows, cells=cells.append_column("text_value", pc.coalesce(*texts)))
            yield with_codes(rows, self._codes)

    def _intervals(self, progress: Progress) -> Iterator[Rows]:
        """A start goes with an end of its item and order, and runs on until there is one."""
        roles = ["stay_id", "order_id", "numeric_value"]
        codes = [*self._codes, *(code.replace("START", "END") for code in self._codes)]
        scan = self._shards.scan(roles, progress)
        events = pd.concat([as_frame(with_codes(rows, codes), roles) for rows in scan])
        events = events.dropna(subset="time").assign(
            ends=lambda own: ~matches(own["code"], self._codes),
            item=lambda own: own["code"].str.replace(".*//", "", regex=True),
        )
        events = events.sort_values(["time", "ends", "numeric_value"], ignore_index=True)
        track = events.groupby(["patient_id", "stay_id", "item", "order_id"]).ngroup()
        events["end"] = _ends(track.tolist(), events["time"].to_numpy(), events["ends"].tolist())
        starts = events[~events["ends"]]
        limit = starts["time"] + _LONGEST
        starts["end"] = starts["end"].where(starts["end"] < limit, limit)
        starts = starts.rename(columns={"patient_id": "subject_id"})
        table = pa.table(starts[[*REQUIRED, "end", "stay_id", "numeric_value"]])
        for batch in table.to_batches():
            yield Rows(self.reading, batch, 1)


def _ends(tracks: Sequence[int], times: Times, is_end: Sequence[bool]) -> Times:
    """For each start among events in time order, when it ended, or NaT.

    Two ends at one instant may be stored as one. So an end stops the oldest of its track, and
    every other but those just started, which take over from it.
    """
    ends = np.full_like(times, np.datetime64("NaT"))
    running: dict[int, list[int]] = {}
    for row, track in enumerate(tracks):
        own = running.pop(track, [])
        if is_end[row]:
            ends[own] = times[row]
            own = [start for start in own[1:] if times[row] - times[start] <= _HANDOVER]
            ends[own] = np.datetime64("NaT")
        else:
            own.append(row)
        if own:
            running[track] = own
    return ends
