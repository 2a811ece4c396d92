"""eICU, whose clocks count minutes within one hospital stay and end with it."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from rra_ray.config.cohort import Cohort
from rra_ray.data import demographics
from rra_ray.data.channels import VARIABLES
from rra_ray.data.cohort.codes import versioned
from rra_ray.data.database import Database, one_row_each
from rra_ray.data.demographics import AGE, ETHNICITY, MAX_AGE, SEX
from rra_ray.data.events import EventTable, Item
from rra_ray.data.sources.folder import Folder
from rra_ray.errors import UserError

_STAY = "patientunitstayid"
_PRESSURES = {"Systolic": "systolic_bp", "Diastolic": "diastolic_bp", "Mean": "mean_bp"}
_CHANNELS = {
    "nurseCharting": {
        **{
            f"{method} BP {kind}": channel
            for method in ("Invasive", "Non-Invasive")
            for kind, channel in _PRESSURES.items()
        },
        "Heart Rate": "heart_rate",
        "Respiratory Rate": "respiratory_rate",
        "O2 Saturation": "oxygen_saturation",
        "Temperature (C)": "temperature",
        "Eyes": "gcs_eye",
        "Motor": "gcs_motor",
        "Verbal": "gcs_verbal",
        "GCS Total": "gcs_total",
        # Some hospitals name every reading "Value", and tell them apart by these labels.
        "Pulse": "heart_rate",
        "SpO2": "oxygen_saturation",
        **dict.fromkeys(["MAP (mmHg)", "Arterial Line MAP (mmHg)"], "mean_bp"),
        **dict.fromkeys(["Best Eye Response", "Eye Opening"], "gcs_eye"),
        **dict.fromkeys(["Best Motor Response", "Motor Response"], "gcs_motor"),
        **dict.fromkeys(["Best Verbal Response", "Verbal Response"], "gcs_verbal"),
        "Score (Glasgow Coma Scale)": "gcs_total",
    },
    "lab": {"glucose": "glucose", "bedside glucose": "glucose", "pH": "ph", "FiO2": "fio2"},
    "vitalPeriodic": {
        **{f"systemic{kind.lower()}": channel for kind, channel in _PRESSURES.items()},
        "heartrate": "heart_rate",
        "respiration": "respiratory_rate",
        "sao2": "oxygen_saturation",
        "temperature": "temperature",
    },
    "vitalAperiodic": {f"noninvasive{kind.lower()}": name for kind, name in _PRESSURES.items()},
    "patient": {"admissionheight": "height", "admissionweight": "weight"},
}
_LABEL = "nursingchartcelltypevallabel"
# The wordings of each score, from 1 upwards.
_WORDINGS = {
    "Best Eye Response": [
        ["1-->(E1) none"],
        ["2-->(E2) to pain"],
        ["3-->(E3) to speech"],
        ["4-->(E4) spontaneous"],
    ],
    "Best Motor Response": [
        ["1-->(M1) none", "Flaccid"],
        ["2-->(M2) extension to pain", "Abnormal extension"],
        ["3-->(M3) flexion to pain", "Abnormal flexion"],
        ["4-->(M4) withdraws from pain", "Withdraws"],
        ["5-->(M5) localizes pain", "Localizes to noxious stimuli"],
        ["6-->(M6) obeys commands", "Obeys simple commands"],
    ],
    "Best Verbal Response": [
        ["1-->(V1) none", "Trached or intubated"],
        ["2-->(V2) incomprehensible speech", "Incomprehensible sounds"],
        ["3-->(V3) inappropriate words", "Inappropriate words"],
        ["4-->(V4) confused", "Confused"],
        ["5-->(V5) oriented", "Oriented"],
    ],
}
# Each table's columns of time, item and value.
_LAYOUTS = {
    "nurseCharting": ("nursingchartoffset", "nursingchartcelltypevalname", "nursingchartvalue"),
    "lab": ("labresultoffset", "labname", "labresult"),
    "vitalPeriodic": ("observationoffset", None, None),
    "vitalAperiodic": ("observationoffset", None, None),
    "patient": (None, None, None),
}
_MONITORS = ("vitalPeriodic", "vitalAperiodic")
_PATIENT_COLUMNS = (
    *(_STAY, "uniquepid", "patienthealthsystemstayid", "gender", "age", "ethnicity"),
    *("hospitaladmitoffset", "hospitaldischargeoffset", "hospitaldischargestatus"),
    *("unitstaytype", "unitdischargeoffset", "unitdischargestatus"),
)
_TRANSFER_MINUTES = 60


def within_hospital_stay(cohort: Cohort) -> Cohort:
    if "horizon_days" in cohort.model_fields_set and cohort.horizon_days != "hospital_stay":
        raise UserError(
            "eICU's follow-up ends at hospital discharge, so horizon_days must be hospital_stay."
        )
    return cohort.model_copy(update={"horizon_days": "hospital_stay"})


def read_eicu(path: Path, cohort: Cohort) -> Database:
    folder = Folder(path)
    units = _unit_stays(folder)
    stays = units[units["kind"] != "stepdown/other"]
    absent = [table for table in _MONITORS if not folder.find(table)]
    tables = [table for table in _CHANNELS if table not in absent]
    return Database(
        stays=stays,
        static=(AGE, SEX, ETHNICITY),
        subgroups=tuple(stays.filter(["unit", "hospital"]).columns),
        diagnoses=_diagnoses(folder, cohort),
        variables={name: VARIABLES[name] for table in tables for name in _CHANNELS[table].values()},
        event_tables=partial(_event_tables, folder, tables),
        timeline="hospital stay",
        earlier_flow=[("Unit stays", len(units)), ("In an ICU, not a step-down unit", len(stays))],
        recipe={"tables": tables},
        notes=[f"There is no {table} table, so its monitor data are left out." for table in absent],
    )


def _unit_stays(folder: Folder) -> pd.DataFrame:
    recode = {"age": {"> 89": str(MAX_AGE), ">89": str(MAX_AGE)}}
    rows = folder.open("patient", _PATIENT_COLUMNS, ["unittype", "hospitalid"], recode).read()

    def minutes(column: str) -> "pd.Series[pd.Timedelta]":
        return pd.Series((rows.numbers(column) * 60).astype("timedelta64[s]"))

    # Any origin serves, since only times within one hospital stay are compared.
    intime = np.datetime64(0, "s") - minutes("hospitaladmitoffset")
    outtime = intime + minutes("unitdischargeoffset")
    discharge = intime + minutes("hospitaldischargeoffset")
    status = rows.text("hospitaldischargestatus").str.lower()
    died_in_unit = rows.text("unitdischargestatus").str.lower() == "expired"
    kind = rows.text("unitstaytype").str.lower()
    stays = pd.DataFrame(
        {
            "stay_id": rows.ids(_STAY),
            "patient_id": rows.ids("uniquepid"),
            "admission_id": rows.ids("patienthealthsystemstayid"),
            "intime": intime,
            "outtime": outtime,
            "hospital_discharge": discharge,
            "death_time": outtime.where(died_in_unit, discharge.where(status == "expired")),
            "outcome_known": status.isin(["alive", "expired"]),
            "merge_gap": np.where(kind == "transfer", _TRANSFER_MINUTES, 0).astype("m8[m]"),
            "kind": kind,
            "age": rows.numbers("age"),
            "sex": demographics.read_sex(rows, "gender"),
            "ethnicity": rows.text("ethnicity").map(demographics.ethnic_group),
        }
    )
    stays["timeline"] = stays["admission_id"]
    # A death recorded in a step-down unit must reach the ICU stay before it.
    stays["death_time"] = stays.groupby("timeline")["death_time"].transform("min")
    stays["died_in_hospital"] = stays["death_time"].notna()
    for name, column in (("unit", "unittype"), ("hospital", "hospitalid")):
        if column in rows:
            stays[name] = rows.text(column)
    return one_row_each(stays, "stay_id", rows, _STAY)


def _diagnoses(folder: Folder, cohort: Cohort) -> pd.DataFrame | None:
    if not (folder.find("diagnosis") or cohort.diagnoses or cohort.exclude_diagnoses):
        return None
    rows = folder.open("diagnosis", [_STAY, "icd9code"]).read()
    listed = pd.DataFrame({"stay_id": rows.ids(_STAY), "code": rows.text("icd9code")})
    listed = listed.drop_duplicates()
    diagnoses = listed.assign(code=listed["code"].str.split(",")).explode("code", ignore_index=True)
    codes = diagnoses["code"].astype("str").str.strip()
    # One cell lists codes of both versions, which only their shape tells apart.
    versions = codes.str.match(r"\d|V|E\d{3}").map({True: "9", False: "10"}).astype("str")
    return diagnoses.assign(code=versioned(codes, versions))


def _item(name: str, channel: str) -> Item:
    scores = enumerate(_WORDINGS.get(name, []), start=1)
    return Item(name, channel, words={word: score for score, words in scores for word in words})


def _event_tables(
    folder: Folder, names: Sequence[str], channels: Sequence[str]
) -> list[EventTable]:
    tables = []
    for name in names:
        if items := [_item(*pair) for pair in _CHANNELS[name].items() if pair[1] in channels]:
            time, item, value = _LAYOUTS[name]
            columns = [item, value] if item else [charted.name for charted in items]
            file = folder.open(name, list(filter(None, [_STAY, time, *columns])), [_LABEL])
            tables.append(
                EventTable(
                    file,
                    items,
                    time,
                    stay=_STAY,
                    item=item,
                    label=_LABEL,
                    value=value,
                    minutes_from_entry=True,
                    drop_text_values=True,
                )
            )
    return tables
