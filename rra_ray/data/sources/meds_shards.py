"""The events of a MEDS dataset, streamed a batch at a time."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rra_ray.config.meds import MedsColumns
from rra_ray.data.request import Progress, silent
from rra_ray.data.tables.file import TableFile
from rra_ray.data.tables.rows import Rows, as_ids
from rra_ray.data.tables.times import Times
from rra_ray.errors import UserError

REQUIRED = ("subject_id", "time", "code")


class Shards:
    def __init__(self, root: Path, columns: MedsColumns) -> None:
        self.folder = root / "data"
        self.files = [
            file
            for file in sorted(self.folder.rglob("*.parquet"))
            if file.is_file()
            if not any(name[0] in "._" for name in file.relative_to(self.folder).parts)
        ]
        if not self.files:
            raise UserError(
                f"{root} has no data/**/*.parquet. Give the root of a MEDS dataset, which holds "
                "data and metadata, or a mapping file."
            )
        self._names = {
            "numeric_value": "numeric_value",
            "text_value": "text_value",
            **dict(columns),
        }
        named = [getattr(columns, role) for role in sorted(columns.model_fields_set)]
        tables = [TableFile(file, [*REQUIRED, *named], self._names.values()) for file in self.files]
        present = {name for table in tables for name in table.columns}
        self.roles = {role for role, name in self._names.items() if name in present}

    def scan(self, roles: Collection[str], progress: Progress = silent) -> Iterator[Rows]:
        """With a column for each of `roles`, which is blank where a shard lacks it."""
        names = {role: self._names[role] for role in roles}
        for done, file in enumerate(self.files):
            progress("Reading events", done, len(self.files))
            for rows in TableFile(file, REQUIRED, names.values()).scan():
                cells = {name: rows.cells[name] for name in REQUIRED}
                blank = pa.nulls(len(rows), pa.string())
                cells |= {r: rows.cells[n] if n in rows else blank for r, n in names.items()}
                yield replace(rows, cells=pa.record_batch(cells))
        progress("Reading events", len(self.files), len(self.files))


@dataclass(frozen=True)
class Survey:
    """What a first pass finds."""

    events: pd.DataFrame
    """Those of the wanted codes."""
    codes: "pd.Series[str]"
    subjects: "pd.Series[str]"
    """For each subject, the first folder under data/ of their shard."""
    rows: int
    latest: np.datetime64
    zoned: bool


def survey(shards: Shards, wanted: Collection[str]) -> Survey:
    roles = ["stay_id", "admission_id", "insurance", "ethnicity"]
    events, codes, subjects, zones = [], set[str](), dict[str, str](), dict[bool, object]()
    latest, count = np.datetime64("NaT", "us"), 0
    for rows in shards.scan(roles):
        events.append(as_frame(with_codes(rows, wanted), roles))
        codes.update(_distinct(rows, "code").text("code"))
        folder = Path(str(rows.reading.path)).relative_to(shards.folder).parts[0]
        subjects |= dict.fromkeys(_distinct(rows, "subject_id").ids("subject_id"), folder)
        latest = np.fmax.reduce(instants(rows, "time"), initial=latest)
        zones |= dict.fromkeys(zonings(rows, "time"), rows.reading.path)
        count += len(rows)
    if not count:
        raise UserError(f"{shards.folder} holds no events.")
    if len(zones) > 1:
        raise UserError(f"{zones[True]} has times with a zone, and {zones[False]} times without.")
    return Survey(
        pd.concat(events, ignore_index=True).drop_duplicates(ignore_index=True),
        pd.Series(sorted(codes), dtype="str"),
        pd.Series(subjects, dtype="str").sort_index(),
        count,
        latest,
        True in zones,
    )


def _distinct(rows: Rows, column: str) -> Rows:
    cells = rows.cells[column]
    return rows.take(np.array(pc.index_in(cells.unique(), cells), np.intp))


def as_frame(rows: Rows, roles: Iterable[str]) -> pd.DataFrame:
    frame = pd.DataFrame(
        {"patient_id": rows.ids("subject_id"), "code": rows.text("code")}
        | {"time": instants(rows, "time")}
    )
    frame["midnight"] = rows.parse("time", rows.reading.times.at_midnight) & frame["time"].notna()
    for role in roles:
        if role == "numeric_value":
            frame[role] = rows.numbers_or_texts(role)
        else:
            cells = rows.parse(role, as_ids) if role.endswith("_id") else rows.text(role)
            frame[role] = pd.Series(cells, dtype="str")
    return frame


def with_codes(rows: Rows, codes: Collection[str]) -> Rows:
    return rows.where(rows.parse("code", lambda text: matches(text, codes)))


def matches(text: "pa.StringArray | pd.Series[str]", codes: Collection[str]) -> NDArray[np.bool_]:
    """Whatever the letter case; in `codes`, `*` stands for any text."""
    either = "|".join(".*".join(map(re.escape, code.split("*"))) for code in codes)
    found = pc.match_substring_regex(pa.array(text, pa.string()), f"(?i)^({either})$")
    return np.array(found.fill_null(False), bool) if codes else np.zeros(len(text), bool)


def instants(rows: Rows, column: str) -> Times:
    """To the microsecond, so that nothing passes for earlier than a prediction."""
    cells = rows.cells[column]
    if not pa.types.is_timestamp(cells.type):
        return rows.times(column).astype("datetime64[us]")
    times: Times = cells.to_numpy(zero_copy_only=False).astype("datetime64[us]")
    return times if rows.chosen is None else times[rows.chosen]


def zonings(rows: Rows, column: str) -> set[bool]:
    """Whether the `instants` that were read had a zone; both if some had."""
    cells = rows.cells[column]
    if pa.types.is_timestamp(cells.type) and cells.null_count < len(cells):
        return {cells.type.tz is not None}
    return rows.reading.times.zoned
