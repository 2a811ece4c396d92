"""Tiny made-up MIMIC folders, from a few facts about each stay."""

from dataclasses import dataclass, field

import pandas as pd
import yaml

from rra_ray import prepare

HEART_RATE = 220045


def at(day, clock="00:00"):
    """A day counted from 1 January 2150, which is day 1."""
    return pd.Timestamp("2150-01-01") + pd.Timedelta(days=day - 1) + pd.Timedelta(f"{clock}:00")


@dataclass
class Stay:
    id: int
    intime: pd.Timestamp = field(default_factory=lambda: at(1, "08:00"))
    outtime: pd.Timestamp | None = field(default_factory=lambda: at(3, "10:00"))
    patient: int = 1
    admission: int | None = None
    codes: tuple = ("4019",)
    """ICD-9 codes, or pairs of a code and its version."""
    facts: dict = field(default_factory=dict)
    """Any other column of icustays, admissions or patients."""


def chart(item, time, number=None, *, stay=1, patient=1, text=None, error=None):
    row = {"subject_id": patient, "stay_id": stay, "itemid": item, "charttime": time}
    return row | {"value": text or number, "valuenum": number, "error": error}


def tables(stays, charts=(), labs=(), version=3):
    rows = pd.DataFrame(
        {
            "subject_id": stay.patient,
            "hadm_id": stay.admission or stay.id,
            "stay_id": stay.id,
            "intime": stay.intime,
            "outtime": stay.outtime,
            "dbsource": "metavision",
            "admittime": stay.intime,
            "dischtime": stay.outtime,
            "deathtime": None,
            "admission_type": "EMERGENCY",
            "discharge_location": "HOME",
            "insurance": "Medicare",
            "ethnicity": "WHITE",
            "gender": "F",
            "dob": "2090-06-01 00:00:00",
            "dod": None,
            "anchor_age": 60,
            "anchor_year": 2150,
            "anchor_year_group": "2014 - 2016",
        }
        | stay.facts
        for stay in stays
    )
    birth = ["dob"] if version == 3 else ["anchor_age", "anchor_year", "anchor_year_group"]
    admission = "subject_id hadm_id admittime dischtime deathtime admission_type discharge_location"
    event = ["subject_id", "stay_id", "itemid", "charttime", "value", "valuenum", "error"]
    found = {
        "icustays": rows[["subject_id", "hadm_id", "stay_id", "intime", "outtime", "dbsource"]],
        "admissions": rows[[*admission.split(), "insurance", "ethnicity"]].drop_duplicates(
            "hadm_id", keep="last"
        ),
        "patients": rows[["subject_id", "gender", "dod", *birth]].drop_duplicates("subject_id"),
        "diagnoses_icd": pd.DataFrame(
            [
                (stay.admission or stay.id, *(code if isinstance(code, tuple) else (code, 9)))
                for stay in stays
                for code in stay.codes
            ],
            columns=["hadm_id", "icd_code", "icd_version"],
        ),
        "chartevents": pd.DataFrame(charts, columns=event),
        "labevents": pd.DataFrame(labs, columns=event).drop(columns=["stay_id", "error"]),
    }
    if version == 3:
        names = {"stay_id": "icustay_id", "icd_code": "icd9_code"}
        return {name: table.rename(columns=names) for name, table in found.items()}
    return {
        name: table.rename(columns={"ethnicity": "race"}).drop(
            columns=["dbsource", "error"], errors="ignore"
        )
        for name, table in found.items()
    }


def write(folder, frames, suffix=".csv"):
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in frames.items():
        if suffix == ".parquet":
            table.to_parquet(folder / f"{name}{suffix}")
        else:
            table.to_csv(folder / f"{name}{suffix}", index=False, date_format="%Y-%m-%d %H:%M:%S")
    return folder


def build(folder, frames, version=3, cohort="all", **options):
    """`cohort` is a preset's name, or the settings of a cohort file."""
    raw = write(folder / "raw", frames)
    if isinstance(cohort, dict):
        (folder / "cohort.yaml").write_text(yaml.safe_dump(cohort))
        cohort = folder / "cohort.yaml"
    return prepare(f"mimic{version}", raw, out=folder / "dataset", cohort=cohort, **options)


def by_stay(dataset, column):
    table = dataset.read()
    return dict(zip(map(int, table["stay_id"].to_pylist()), table[column].to_pylist(), strict=True))


def removed(dataset, rule):
    """How many stays the rule whose name starts so took out."""
    flow = dataset.manifest.flow
    (index,) = [index for index, step in enumerate(flow) if step.rule.startswith(rule)]
    return flow[index - 1].stays - flow[index].stays
