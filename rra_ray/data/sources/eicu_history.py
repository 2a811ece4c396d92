"""What eICU tells of a stay's history: it has no dates, services or order of admissions."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rra_ray.data.database import Recorder
from rra_ray.data.history import admission_types, categorise, hours_since, is_night
from rra_ray.data.sources.folder import Folder
from rra_ray.data.tables.rows import Rows

_STAY = "patientunitstayid"
PROCEDURE_AREAS = ("operating room", "recovery room", "pacu")
_BEHIND_UTC = {"northeast": 4.5, "south": 5, "midwest": 5.5, "west": 7.5}
"""In hours, over the year. A hospital without a region is taken to be in the Midwest."""


def eicu_history(folder: Folder) -> dict[str, Recorder | None]:
    def category(feature: str, column: str, stays: pd.DataFrame) -> "pd.Series[str]":
        return categorise(feature, _column(folder, "patient", column, stays))

    return {
        # The stays' times count from the hospital admission.
        "hospital_hours": partial(hours_since, np.datetime64(0, "s")),
        "admission_source": partial(category, "admission_source", "unitadmitsource"),
        "admission_type": partial(_admission_type, folder),
        "unit_type": partial(category, "unit_type", "unittype"),
        "surgical_service": partial(_after_surgery, folder),
        "night_discharge": partial(_night_discharge, folder),
    }


def _admission_type(folder: Folder, stays: pd.DataFrame) -> "pd.Series[str]":
    # Whether APACHE scored a stay depends on its length, so a missing row must not show.
    planned = _column(folder, "apachePredVar", "electivesurgery", stays, Rows.numbers) == 1
    return admission_types(planned.groupby(stays["timeline"]).transform("first"))


def _after_surgery(folder: Folder, stays: pd.DataFrame) -> "pd.Series[bool]":
    operated = (
        _column(folder, "patient", "unitadmitsource", stays).str.lower().isin(PROCEDURE_AREAS)
    )
    return operated.groupby(stays["timeline"]).cummax()


def _night_discharge(folder: Folder, stays: pd.DataFrame) -> "pd.Series[Any]":
    """eICU's clock is UTC, and a hospital's region is the only hint of its zone."""
    rows = folder.open("hospital", ["hospitalid", "region"]).read()
    zones = dict(
        zip(rows.ids("hospitalid"), rows.lookup("region", _BEHIND_UTC, np.nan), strict=True)
    )
    behind = _column(folder, "patient", "hospitalid", stays, Rows.ids).map(zones)
    entered = _column(folder, "patient", "unitadmittime24", stays, _times_of_day)
    entered -= pd.to_timedelta(behind.fillna(_BEHIND_UTC["midwest"]), "h")
    # The stay may end in another unit, whose row has been merged into this one.
    return is_night(entered + (stays["outtime"] - stays["intime"]))


def _times_of_day(rows: Rows, column: str) -> "pd.Series[pd.Timestamp]":
    clock = rows.text(column).str.replace(r"^(\d\d?:\d\d):\d\d$", r"\1", regex=True)
    times = pd.to_datetime(clock.str.replace("24:00", "00:00"), format="%H:%M", errors="coerce")
    rows.refuse(rows.filled(column) & times.isna().to_numpy(), column, "is not a time of day")
    return times


def _column(
    folder: Folder,
    table: str,
    column: str,
    stays: pd.DataFrame,
    read: Callable[[Rows, str], Any] = Rows.text,
) -> "pd.Series[Any]":
    rows = folder.open(table, [_STAY, column]).read()
    values = pd.Series(read(rows, column)).groupby(rows.ids(_STAY)).first()
    return values.reindex(stays["stay_id"]).set_axis(stays.index)
