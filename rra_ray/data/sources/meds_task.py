"""The label files and subject splits of MEDS."""

from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

import numpy as np
import pandas as pd

from rra_ray.config.cohort import Cohort
from rra_ray.data.database import one_row_each
from rra_ray.data.grid import Integers
from rra_ray.data.items import spread
from rra_ray.data.manifest import SplitNote
from rra_ray.data.sources.meds_shards import Survey, instants, zonings
from rra_ray.data.tables.file import TableFile, locate_table
from rra_ray.data.tables.ids import Ids
from rra_ray.data.tables.rows import Rows
from rra_ray.data.tables.times import Times
from rra_ray.errors import UserError

_IS_TEST = {
    **dict.fromkeys(["train", "tuning", "development"], 0),
    **dict.fromkeys(["held_out", "test"], 1),
}
_OF_STAYS = (
    *("window", "min_stay_hours", "max_stay_hours", "outlast_window"),
    *("first_stay_only", "merge_stays", "static"),
)
_ROWS_AT_ONCE = 1_000_000


class Samples:
    """One for each row of a label file, with a window that ends at its prediction time."""

    def __init__(self, cohort: Cohort) -> None:
        for key in _OF_STAYS:
            if getattr(cohort, key) != Cohort.model_fields[key].default:
                raise UserError(
                    f"A MEDS label file gives prediction times, not stays, so the cohort's {key} "
                    "cannot apply. Leave it out; --hours sets the length of the window."
                )
        self._length = np.timedelta64(cohort.window_hours, "h")
        columns = ["subject_id", "prediction_time", "boolean_value"]
        self._rows = rows = TableFile(locate_table(cohort.labels, "labels"), columns).read()
        time = instants(rows, "prediction_time")
        rows.refuse(np.isnat(time), "prediction_time", "is blank, and every row needs one")
        stamps = pd.Series(np.datetime_as_string(time), dtype="str").str.removesuffix(".000000")
        listed = pd.DataFrame({"patient_id": rows.ids("subject_id"), "time": time})
        listed["stay_id"] = listed["patient_id"] + "@" + stamps
        listed["label"] = rows.flags("boolean_value")
        if listed["label"].isna().all():
            raise UserError(f"{rows.reading.path} has no boolean_value that is true or false.")
        listed = one_row_each(listed, "stay_id", rows, "prediction_time")
        self.listed = listed.sort_values(["patient_id", "time"], ignore_index=True)
        patient, patients = pd.factorize(self.listed["patient_id"])
        self._patients, self._times = Ids(pd.Series(patients)), self.listed["time"].to_numpy()
        self._order = np.unique(self._times)
        self._keys = self._key(patient, self._times)

    def check(self, found: Survey) -> None:
        rows = self._rows
        unknown = Ids(found.subjects.index.to_series()).find(rows, "subject_id") < 0
        others = f", nor are {unknown.sum() - 1:,} more rows" * int(unknown.sum() > 1)
        rows.refuse(unknown, "subject_id", f"is not a subject of this dataset{others}")
        if zonings(rows, "prediction_time") != {found.zoned}:
            raise UserError(
                f"The events' times have {'a' if found.zoned else 'no'} zone, and those of "
                f"{rows.reading.path} differ in that, so the two cannot be compared."
            )

    def windows(self) -> pd.DataFrame:
        end = self.listed["time"].astype("datetime64[s]")
        return self.listed.assign(intime=end - self._length, outtime=end)

    def holding(self, rows: Rows, start: Times, end: Times) -> Iterator[tuple[Integers, Integers]]:
        """Pairs of a row and a sample, whose window meets the row's time from `start` to `end`."""
        patient = self._patients.find(rows, "subject_id")
        first = np.searchsorted(self._keys, self._key(patient, start))
        last = end + self._length + np.timedelta64(1, "s")
        until = np.searchsorted(self._keys, self._key(patient, last))
        counts = np.where((patient >= 0) & ~np.isnat(start), until - first, 0)
        # Hourly predictions put each reading in many windows.
        cuts = np.flatnonzero(np.diff(counts.cumsum() // _ROWS_AT_ONCE)) + 1
        for some in np.split(np.arange(len(rows)), cuts):
            which, nth = spread(counts[some])
            yield some[which], first[some[which]] + nth

    def _key(self, patient: Integers, time: Times) -> Integers:
        return patient * (len(self._order) + 1) + np.searchsorted(self._order, time)


def split_file(root: Path, cohort: Cohort) -> Rows | None:
    """The subject splits that were asked for, or that come with the dataset."""
    columns = ["subject_id", "split"]
    if cohort.split_kind == "file":
        path = locate_table(cohort.split, "split")
        exists = not isinstance(path, Path) or path.exists()
        keys = TableFile(path, ["split"], ["stay_id", "subject_id"]).columns if exists else []
        return TableFile(path, columns).read() if keys[1:] == ["subject_id"] else None
    path = root / "metadata" / "subject_splits.parquet"
    return TableFile(path, columns).read() if _unchosen(cohort) and path.exists() else None


def held_out(
    rows: Rows | None, found: Survey, cohort: Cohort
) -> tuple["pd.Series[float]", SplitNote] | None:
    """By subject, 1 for testing and 0 for development. Folders stand in for a missing file."""
    if rows is not None:
        Ids(found.subjects.index.to_series()).find(rows, "subject_id")
        listed = pd.DataFrame({"id": rows.ids("subject_id"), "split": rows.text("split")})
        listed["test"] = rows.lookup("split", _IS_TEST, np.nan)
        listed = one_row_each(listed.drop(columns="split"), "id", rows, "subject_id")
        sides = listed.set_index("id")["test"]
        if not (sides == 1).any():
            raise UserError(
                f"{rows.reading.path} has no held_out subject. To hold out patients at random, "
                "add `--split patient`."
            )
    else:
        sides = found.subjects.map(_IS_TEST)
        if not (_unchosen(cohort) and (sides == 1).any()):
            return None
    digest = sha256(ascii(sorted(sides.index[sides == 1])).encode()).hexdigest()[:16]
    method = "The MEDS split held_out was the test set, and train and tuning were pooled."
    return sides, SplitNote(kind="file", method=method, held_out=digest)


def _unchosen(cohort: Cohort) -> bool:
    return cohort.split is None and cohort.test_share is None
