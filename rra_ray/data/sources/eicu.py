"""eICU, whose clocks count minutes within one hospital stay and end with it."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rra_ray.config.cohort import Cohort
from rra_ray.data import demographics
from rra_ray.data.cohort.codes import versioned
from rra_ray.data.cohort.merge import merged_ids
from rra_ray.data.database import Database, one_row_each
from rra_ray.data.demographics import AGE, ETHNICITY, MAX_AGE, SEX
from rra_ray.data.sources.concept_tables import ConceptTables, Layout
from rra_ray.data.sources.eicu_history import PROCEDURE_AREAS, eicu_history
from rra_ray.data.sources.folder import Folder

_STAY = "patientunitstayid"
_PATIENT_COLUMNS = (
    *(_STAY, "uniquepid", "patienthealthsystemstayid", "gender", "age", "ethnicity"),
    *("hospitaladmitoffset", "hospitaldischargeoffset", "hospitaldischargestatus"),
    *("unitstaytype", "unitdischargeoffset", "unitdischargestatus"),
)
_OPTIONAL_COLUMNS = (
    *("unittype", "hospitalid", "unitdischargelocation", "hospitaldischargelocation"),
    *("hospitaldischargeyear", "unitadmitsource"),
)
_LONGEST_MOVE = np.timedelta64(1, "h")
_SHORTEST_STAY = np.timedelta64(30, "m")
"""In the demo, bookkeeping that looks like a return lasts up to 12 minutes, and real ones 45."""


def _roles(time: str | None, **roles: Any) -> dict[str, Any]:
    return {
        "stay": _STAY,
        "time": time,
        "minutes_from_entry": True,
        "drop_text_values": True,
    } | roles


_NURSING = _roles(
    "nursingchartoffset",
    recorded="nursingchartentryoffset",
    item="nursingchartcelltypevalname",
    label="nursingchartcelltypevallabel",
    value="nursingchartvalue",
)
_LAB = _roles(
    "labresultoffset",
    recorded="labresultrevisedoffset",
    revised=True,
    item="labname",
    value="labresult",
    stated_unit="labmeasurenameinterface",
)
_RESPIRATORY = _roles(
    "respchartoffset",
    recorded="respchartentryoffset",
    item="respchartvaluelabel",
    value="respchartvalue",
    patchy=True,
)
_FLUIDS = _roles(
    "intakeoutputoffset",
    recorded="intakeoutputentryoffset",
    item="cellpath",
    value="cellvaluenumeric",
    patchy=True,
)
_DRUGS = _roles("infusionoffset", item="drugname", value="drugrate", parallel=True, patchy=True)
_PERCENTAGES = {"respchartvalue": {f"{percent}%": str(percent) for percent in range(101)}}
_LAYOUTS = (
    Layout("nurseCharting", _NURSING),
    Layout("lab", _LAB),
    Layout("vitalPeriodic", _roles("observationoffset"), optional=True),
    Layout("vitalAperiodic", _roles("observationoffset"), optional=True),
    Layout("patient", _roles(None)),
    Layout("respiratoryCharting", _RESPIRATORY, optional=True, recode=_PERCENTAGES),
    Layout("intakeOutput", _FLUIDS),
    Layout("infusionDrug", _DRUGS),
    Layout("treatment", _roles("treatmentoffset", item="treatmentstring", patchy=True)),
)


def read_eicu(path: Path, cohort: Cohort) -> Database:
    folder = Folder(path)
    units = _unit_stays(folder)
    stays = units[units["kind"] != "stepdown/other"]
    flow = [("Unit stays", len(units)), ("In an ICU, not a step-down unit", len(stays))]
    stays = stays[~_bookkeeping(stays, cohort)]
    flow.append(("Not a bookkeeping entry of under 30 minutes", len(stays)))
    layouts = {layout.file: layout for layout in _LAYOUTS}
    tables = ConceptTables(folder, "eicu", layouts, cohort, stays.columns)
    return Database(
        stays=stays,
        static=(AGE, SEX, ETHNICITY),
        subgroups=tuple(stays.filter(["unit", "hospital"]).columns),
        diagnoses=_diagnoses(folder, units, cohort),
        variables=tables.variables,
        event_tables=tables.open,
        review=tables.review,
        timeline="hospital stay",
        history=eicu_history(folder),
        earlier_flow=flow,
        dropped_ids=units["stay_id"].drop(stays.index).tolist(),
        recipe={"tables": tables.used},
    )


def _bookkeeping(stays: pd.DataFrame, cohort: Cohort) -> "pd.Series[bool]":
    """Rows that, with those that adjoin them, hold a living patient for mere minutes."""
    rows = stays.sort_values(["intime", "outtime", "stay_id"])
    whole = rows.groupby(merged_ids(rows, across_breaks=False))
    left = whole["outtime"].transform("max")
    brief = left - whole["intime"].transform("min") < _SHORTEST_STAY
    if cohort.window == "first" and cohort.merge_stays is not False:
        # At the window's end, nobody knows that the row which a stay has moved to will be brief.
        brief &= ~(~brief).groupby(merged_ids(rows, across_breaks=True)).cummax()
    return (brief & ~(rows["death_time"] <= left)).reindex(stays.index)


def _unit_stays(folder: Folder) -> pd.DataFrame:
    recode = {"age": {"> 89": str(MAX_AGE), ">89": str(MAX_AGE)}}
    rows = folder.open("patient", _PATIENT_COLUMNS, _OPTIONAL_COLUMNS, recode).read()

    def minutes(column: str) -> "pd.Series[pd.Timedelta]":
        return pd.Series((rows.numbers(column) * 60).astype("timedelta64[s]"))

    def died(place: str) -> "pd.Series[bool]":
        dead = rows.text(f"{place}dischargestatus").str.lower() == "expired"
        if (location := f"{place}dischargelocation") in rows:
            dead |= rows.text(location).str.lower() == "death"
        return dead

    # Any origin serves, since only times within one hospital stay are compared.
    intime = np.datetime64(0, "s") - minutes("hospitaladmitoffset")
    outtime = intime + minutes("unitdischargeoffset")
    discharge = intime + minutes("hospitaldischargeoffset")
    stays = pd.DataFrame(
        {
            "stay_id": rows.ids(_STAY),
            "patient_id": rows.ids("uniquepid"),
            "admission_id": rows.ids("patienthealthsystemstayid"),
            "intime": intime,
            "outtime": outtime,
            "hospital_discharge": discharge,
            "death_time": outtime.where(died("unit"), discharge.where(died("hospital"))),
            "outcome_known": rows.text("hospitaldischargestatus").str.lower() == "alive",
            "merge_gap": _LONGEST_MOVE,
            "kind": rows.text("unitstaytype").str.lower(),
            "age": rows.numbers("age"),
            "sex": demographics.read_sex(rows, "gender"),
            "ethnicity": rows.text("ethnicity").map(demographics.ethnic_group),
        }
    )
    stays["timeline"] = stays["admission_id"]
    # A death recorded in a step-down unit must reach the ICU stay before it.
    stays["death_time"] = stays.groupby("timeline")["death_time"].transform("min")
    stays["died_in_hospital"] = stays["death_time"].notna()
    stays["outcome_known"] |= stays["died_in_hospital"]
    for name, column in (("unit", "unittype"), ("hospital", "hospitalid")):
        if column in rows:
            stays[name] = rows.text(column)
    if "unitadmitsource" in rows:
        stays["from_procedure"] = rows.text("unitadmitsource").str.lower().isin(PROCEDURE_AREAS)
    if "hospitaldischargeyear" in rows:
        stays["discharge_year"] = rows.numbers("hospitaldischargeyear")
    return one_row_each(stays, "stay_id", rows, _STAY)


def _diagnoses(folder: Folder, units: pd.DataFrame, cohort: Cohort) -> pd.DataFrame | None:
    if not (folder.find("diagnosis") or cohort.diagnoses or cohort.exclude_diagnoses):
        return None
    rows = folder.open("diagnosis", [_STAY, "icd9code"], ["diagnosisoffset"]).read()
    listed = pd.DataFrame({"stay_id": rows.ids(_STAY), "code": rows.text("icd9code")})
    if cohort.window == "first" and "diagnosisoffset" in rows:
        entry = units.set_index("stay_id")["intime"].reindex(listed["stay_id"]).to_numpy()
        listed["time"] = entry + (rows.numbers("diagnosisoffset") * 60).astype("timedelta64[s]")
    listed = listed.drop_duplicates()
    diagnoses = listed.assign(code=listed["code"].str.split(",")).explode("code", ignore_index=True)
    codes = diagnoses["code"].astype("str").str.strip()
    # One cell lists codes of both versions, which only their shape tells apart.
    versions = codes.str.match(r"\d|V|E\d{3}").map({True: "9", False: "10"}).astype("str")
    return diagnoses.assign(code=versioned(codes, versions))
