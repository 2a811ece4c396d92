"""Made-up MIMIC and eICU folders with every table of readings, from rows timed in hours."""

import numpy as np
import pandas as pd
import yaml

from rra_ray import prepare
from tests.data.made_up_mimic import Stay, at, by_stay, tables, write

STAY_HOURS = 30
TRANSFER_COLUMNS = ["hadm_id", "icustay_id", "curr_careunit", "careunit", "intime", "outtime"]
_CHARTED = {"charttime": "hour", "storetime": "recorded", "itemid": "item"}
_INTERVAL = {"starttime": "hour", "endtime": "end", "storetime": "recorded", "itemid": "item"}
_WORDED = _CHARTED | {"valuenum": "number", "value": "value"}
_COLUMNS = {
    "chartevents": _WORDED,
    "labevents": _WORDED | {"valueuom": "mark"},
    "outputevents": _CHARTED | {"value": "value", "iserror": "mark"},
    "procedureevents": _INTERVAL | {"statusdescription": "mark"},
    "inputevents": _INTERVAL | {"rate": "number", "statusdescription": "mark"},
    "inputevents_cv": _CHARTED | {"rate": "number", "stopped": "mark"},
    "nurseCharting": {
        "nursingchartoffset": "hour",
        "nursingchartentryoffset": "recorded",
        "nursingchartcelltypevalname": "item",
        "nursingchartvalue": "value",
    },
    "lab": {
        "labresultoffset": "hour",
        "labresultrevisedoffset": "recorded",
        "labname": "item",
        "labresult": "number",
        "labmeasurenameinterface": "mark",
    },
    "respiratoryCharting": {
        "respchartoffset": "hour",
        "respchartentryoffset": "recorded",
        "respchartvaluelabel": "item",
        "respchartvalue": "value",
    },
    "intakeOutput": {
        "intakeoutputoffset": "hour",
        "intakeoutputentryoffset": "recorded",
        "cellpath": "item",
        "cellvaluenumeric": "number",
    },
    "infusionDrug": {"infusionoffset": "hour", "drugname": "item", "drugrate": "value"},
    "treatment": {"treatmentoffset": "hour", "treatmentstring": "item"},
}
TABLES = {"mimic3": list(_COLUMNS)[:6], "mimic4": list(_COLUMNS)[:5], "eicu": list(_COLUMNS)[6:]}


def row(table, item, hour, value=1, *, stay=1, end=None, recorded=None, mark=None):
    """Hours count from the stay's start; the columns that `table` lacks are dropped."""
    known = table not in ("infusionDrug", "treatment")
    number = None if isinstance(value, str) else value
    cells = {"item": item, "hour": hour, "end": end, "recorded": recorded if known else None}
    return cells | {"table": table, "stay": stay, "value": value, "number": number, "mark": mark}


def known_from(cells):
    """A treatment with a start and an end is known as it starts, whenever its row is stored."""
    is_interval = "endtime" in _COLUMNS[cells["table"]]
    return cells["hour"] if is_interval else max(cells["hour"], cells["recorded"] or 0)


def unit(id_, start, end, admission=1, kind="admit", **facts):
    """A made-up unit stay, in minutes from a hospital admission that ends at minute 90,000."""
    return {
        "patientunitstayid": id_,
        "uniquepid": "002-1",
        "patienthealthsystemstayid": admission,
        "gender": "Female",
        "age": "> 89",
        "ethnicity": "Caucasian",
        "hospitaladmitoffset": -start,
        "unitdischargeoffset": end - start,
        "hospitaldischargeoffset": 90_000 - start,
        "hospitaldischargestatus": "Alive",
        "unitdischargestatus": "Alive",
        "unitstaytype": kind,
    } | facts


def build(folder, source, rows, hospitals=(1,), without=(), **cohort):
    """One stay for each of `hospitals`, numbered from 1; by default, its first 12 hours."""
    rows = pd.DataFrame(rows, columns=list(row("", "", 0)), dtype=object)
    hours = rows[["hour", "end", "recorded"]].astype(float)
    if source == "eicu":
        rows[hours.columns] = (hours * 60).round()
        body = {"admissionheight": 170, "admissionweight": 80, "unitadmitsource": "Floor"}
        units = [
            unit(n, 0, STAY_HOURS * 60, n, hospitalid=hospital, **body)
            for n, hospital in enumerate(hospitals, 1)
        ]
        frames, ids = {"patient": pd.DataFrame(units)}, ["patientunitstayid"]
    else:
        for name in hours:
            rows[name] = at(1) + pd.to_timedelta((hours[name] * 60).round(), "min")
        ends = at(1), at(1) + pd.Timedelta(hours=STAY_HOURS)
        stays = [Stay(n + 1, *ends, patient=n + 1) for n in range(len(hospitals))]
        frames = tables(stays, version=int(source[-1]))
        frames["admissions"]["admission_location"] = "EMERGENCY ROOM"
        frames["transfers"] = pd.DataFrame(columns=TRANSFER_COLUMNS)
        ids = ["subject_id", "icustay_id" if source == "mimic3" else "stay_id"]
    for table in TABLES[source]:
        columns = dict.fromkeys(ids[:1] if table == "labevents" else ids, "stay") | _COLUMNS[table]
        own = rows[rows["table"] == table]
        metavision = source == "mimic3" and table in ("procedureevents", "inputevents")
        frames[table + "_mv" * metavision] = pd.DataFrame({a: own[b] for a, b in columns.items()})
    raw = write(folder / "raw", {name: t for name, t in frames.items() if name not in without})
    settings = {"window": "first", "window_hours": 12} | cohort
    (folder / "cohort.yaml").write_text(yaml.safe_dump(settings))
    return prepare(source, raw, out=folder / "dataset", cohort=folder / "cohort.yaml")


def hours(dataset, channel, stay=1):
    """The hours that have a value."""
    values = enumerate(by_stay(dataset, channel)[stay])
    return {hour: round(value, 3) for hour, value in values if value is not None}


def pattern(dataset, channel, stay=1):
    """A flag's hours as a text, with a dot where it is missing."""
    values = np.array(by_stay(dataset, channel)[stay], float)
    return "".join("." if np.isnan(value) else str(int(value)) for value in values)
