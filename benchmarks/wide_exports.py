"""Made-up raw tables of any size in each source's layout. No row is a real patient's."""

import numpy as np
import pandas as pd
import pyarrow as pa
import yaml
from pyarrow import csv

READINGS = 100
_MINUTES = 48 * 60
# Channel: its MetaVision item, eICU name, PhysioNet name and usual value.
_VITALS = pd.DataFrame(
    [
        ("heart_rate", 220045, "Heart Rate", "HR", 85),
        ("respiratory_rate", 220210, "Respiratory Rate", "RespRate", 20),
        ("oxygen_saturation", 220277, "O2 Saturation", "SaO2", 90),
        ("systolic_bp", 220179, "Non-Invasive BP Systolic", "NISysABP", 120),
    ],
    columns=["channel", "item", "eicu", "physionet", "usual"],
)


def _draw(count):
    """A stay for each patient, a seventh of whom die soon after it, and its readings."""
    rng = np.random.default_rng(0)
    start = pd.Timestamp("2150-01-01") + pd.to_timedelta(rng.integers(0, 3000, count), "D")
    stays = pd.DataFrame({"id": 100_000 + np.arange(count), "start": start})
    stays["end"] = stays.start + pd.Timedelta(minutes=_MINUTES)
    stays["dies"] = rng.random(count) < 1 / 7
    stays["died"] = (stays.end + pd.Timedelta(days=3)).where(stays.dies)
    readings = _VITALS.astype(dict.fromkeys(["channel", "eicu", "physionet"], "category"))
    readings = readings.sample(count * READINGS, replace=True, random_state=0, ignore_index=True)
    readings["id"] = stays.id.to_numpy().repeat(READINGS)
    readings["minute"] = rng.integers(0, _MINUTES, len(readings))
    readings["time"] = start.repeat(READINGS) + pd.to_timedelta(readings.minute.to_numpy(), "m")
    readings["value"] = readings.usual + rng.integers(-9, 10, len(readings))
    return stays, readings


def _write(path, **columns):
    frame = pd.DataFrame(columns)
    frame = frame.astype(dict.fromkeys(frame.select_dtypes("datetime"), "datetime64[s]"))
    csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False), path)


def _mimic(folder, stays, readings, version):
    stay, race, code = ("icustay_id", "ethnicity", "icd9_code")
    birth = {"dob": stays.start - pd.Timedelta(days=22_000)}
    if version == 4:
        stay, race, code = ("stay_id", "race", "icd_code")
        birth = {"anchor_age": 60, "anchor_year": 2150, "anchor_year_group": "2014 - 2016"}
    ids = {"subject_id": stays.id, "hadm_id": stays.id}
    times = {"intime": stays.start, "outtime": stays.end}
    _write(folder / "icustays.csv", **ids, **{stay: stays.id}, **times, dbsource="metavision")
    _write(folder / "patients.csv", **ids, gender="F", dod=stays.died, **birth)
    _write(folder / "diagnoses_icd.csv", **ids, **{code: "4019"}, icd_version=9)
    admission = {"admittime": stays.start, "dischtime": stays.end, "deathtime": None}
    admission |= {"admission_type": "EMERGENCY", "discharge_location": "HOME"}
    _write(folder / "admissions.csv", **ids, **admission, insurance="Medicare", **{race: "WHITE"})
    for name, rows in (("chartevents", readings), ("labevents", readings[:0])):
        event = {"subject_id": rows.id, stay: rows.id, "itemid": rows["item"], "error": None}
        values = {"value": rows.value, "valuenum": rows.value}
        _write(folder / f"{name}.csv", **event, charttime=rows.time, **values)
    return folder


def _eicu(folder, stays, readings):
    _write(
        folder / "patient.csv",
        **dict.fromkeys(["patientunitstayid", "uniquepid", "patienthealthsystemstayid"], stays.id),
        gender="Female",
        age=60,
        ethnicity="Caucasian",
        hospitaladmitoffset=0,
        unitdischargeoffset=_MINUTES,
        hospitaldischargeoffset=3 * _MINUTES,
        hospitaldischargestatus=np.where(stays.dies, "Expired", "Alive"),
        unitdischargestatus="Alive",
        unitstaytype="admit",
    )
    _write(
        folder / "nurseCharting.csv",
        patientunitstayid=readings.id,
        nursingchartoffset=readings.minute,
        nursingchartcelltypevallabel="",
        nursingchartcelltypevalname=readings.eicu,
        nursingchartvalue=readings.value,
    )
    (folder / "lab.csv").write_text("patientunitstayid,labresultoffset,labname,labresult\n")
    _write(folder / "diagnosis.csv", patientunitstayid=stays.id, icd9code="401.9")
    return folder


def _table(folder, stays, readings):
    _write(folder / "stays.csv", **stays, patient=stays.id, age=60)
    _write(folder / "vitals.csv", **readings[["id", "time", "channel", "value"]])
    columns = {"stay_id": "id", "patient_id": "patient", "intime": "start", "outtime": "end"}
    vitals = {"stay_id": "id", "time": "time", "variable": "channel", "value": "value"}
    vitals["channels"] = {name: name for name in _VITALS.channel}
    mapping = {
        "made_up": True,
        "labels": "derived",
        "follow_up_ends": "2170-01-01",
        "stays": {"file": "stays.csv", "age": "age", "death_date": "died", **columns},
        "measurements": [{"file": "vitals.csv", **vitals}],
    }
    (folder / "mapping.yaml").write_text(yaml.safe_dump(mapping))
    return folder / "mapping.yaml"


def _physionet2012(folder, stays, readings):
    (folder / "set-a").mkdir()
    rows = readings[["minute", "physionet", "value"]].itertuples(index=False)
    for name in stays.id:
        own = (next(rows) for _ in range(READINGS))
        lines = "".join(f"{at // 60:02}:{at % 60:02},{what},{value}\n" for at, what, value in own)
        head = f"Time,Parameter,Value\n00:00,RecordID,{name}\n00:00,Age,60\n00:00,Gender,0\n"
        (folder / "set-a" / f"{name}.txt").write_text(head + lines)
    outcomes = {"RecordID": stays.id, "In-hospital_death": stays.dies.astype(int)}
    _write(folder / "Outcomes-a.txt", **outcomes)
    return folder


_WRITERS = {
    "mimic3": lambda *tables: _mimic(*tables, version=3),
    "mimic4": lambda *tables: _mimic(*tables, version=4),
    "eicu": _eicu,
    "table": _table,
    "physionet2012": _physionet2012,
}
SOURCES = tuple(_WRITERS)


def write_export(source, folder, count):
    """Returns the PATH to give to `rra-ray prepare SOURCE`."""
    return _WRITERS[source](folder, *_draw(count))
