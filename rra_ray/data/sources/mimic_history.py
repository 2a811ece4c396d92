"""What MIMIC's admissions, transfers and services tell of a stay's history."""

from functools import partial
from typing import Any

import pandas as pd

from rra_ray.data.database import Recorder
from rra_ray.data.history import SURGICAL_SERVICES, categorise
from rra_ray.data.sources.folder import Folder
from rra_ray.data.tables.rows import Rows
from rra_ray.errors import UserError

_SHORTEST_VISIT = pd.Timedelta(minutes=30)
"""A bed that is assigned for less is bookkeeping."""
_NO_PLACES = ("discharge lounge", "unknown")


def mimic_history(folder: Folder, version: int) -> dict[str, Recorder | None]:
    # MIMIC-III's dates are shifted by whole weeks, and MIMIC-IV's by any number of days.
    unknown: dict[str, Recorder | None] = {"weekend_discharge": None} if version == 4 else {}
    return unknown | {
        "admission_source": partial(_admission_source, folder, version),
        "unit_type": partial(_unit_type, folder),
        "surgical_service": partial(_surgical_service, folder),
    }


def admission_ends(folder: Folder) -> pd.DataFrame:
    rows = folder.open("admissions", ["subject_id", "hadm_id", "dischtime"]).read()
    ids = {"patient_id": rows.ids("subject_id"), "admission_id": rows.ids("hadm_id")}
    return pd.DataFrame({**ids, "ended": rows.times("dischtime")}).drop_duplicates()


def _unit_type(folder: Folder, stays: pd.DataFrame) -> "pd.Series[str]":
    folder.open("icustays", ["first_careunit"])  # Names the column if it is absent.
    return categorise("unit_type", stays["unit"])


def from_procedure(folder: Folder, stays: pd.DataFrame) -> "pd.Series[bool]":
    """MIMIC-IV's transfers name no operating room, only the recovery room that follows it."""
    try:
        return _place_before(folder, 4, stays, pd.Timedelta(seconds=1)) == "pacu"
    except UserError as error:
        raise UserError(f"{error} It is needed for exclude_procedure_returns.") from None


def _place_before(
    folder: Folder, version: int, stays: pd.DataFrame, shortest: pd.Timedelta
) -> "pd.Series[str]":
    """The last place where the patient spent that long before each stay; blank if nameless."""
    unit = "curr_careunit" if version == 3 else "careunit"
    rows = _of_admissions(folder, "transfers", [unit, "intime", "outtime"])
    visits = pd.DataFrame({"admission_id": rows.ids("hadm_id")}).assign(
        place=rows.text(unit).str.lower().fillna(""),
        since=rows.times("intime"),
        until=rows.times("outtime"),
    )
    visits = stays[["stay_id", "admission_id", "intime"]].merge(visits)
    until = visits["until"].where(visits["until"] < visits["intime"], visits["intime"])
    visited = (until - visits["since"] >= shortest) & ~visits["place"].isin(_NO_PLACES)
    return _latest(visits[visited], "place", stays).astype("str")


def _admission_source(folder: Folder, version: int, stays: pd.DataFrame) -> "pd.Series[str]":
    """The last place before the ICU; where there is none, the way into the hospital."""
    place = _place_before(folder, version, stays, _SHORTEST_VISIT)
    last = place.where(place.isna(), "same hospital")
    last = last.mask(place.str.contains("emergency"), "emergency department")

    rows = folder.open("admissions", ["hadm_id", "admission_location"], ["edregtime"]).read()
    entries = categorise("admission_source", rows.text("admission_location")).to_frame("source")
    entries["registered"] = rows.times("edregtime") if "edregtime" in rows else pd.NaT
    entries = entries.groupby(rows.ids("hadm_id")).first()
    entry = stays[["admission_id"]].join(entries, on="admission_id")
    # The operating room is not among the transfers, and a planned admission goes there first.
    planned = stays.get("elective", pd.Series(False, stays.index))
    source = entry["source"].mask(planned, "same hospital")
    return last.fillna(source.mask(entry["registered"] <= stays["intime"], "emergency department"))


def _surgical_service(folder: Folder, stays: pd.DataFrame) -> "pd.Series[Any]":
    rows = _of_admissions(folder, "services", ["transfertime", "curr_service"])
    services = pd.DataFrame({"admission_id": rows.ids("hadm_id")}).assign(
        since=rows.times("transfertime"),
        surgical=rows.text("curr_service").str.upper().str.contains(SURGICAL_SERVICES),
    )
    services = stays[["stay_id", "admission_id", "window_end"]].merge(services)
    return _latest(services[services["since"] <= services["window_end"]], "surgical", stays)


def _of_admissions(folder: Folder, table: str, columns: list[str]) -> Rows:
    rows = folder.open(table, ["hadm_id", *columns]).read()
    return rows.where(rows.filled("hadm_id"))


def _latest(events: pd.DataFrame, column: str, stays: pd.DataFrame) -> "pd.Series[Any]":
    latest = events.sort_values(["since", column]).groupby("stay_id")[column].last()
    return stays["stay_id"].map(latest)
