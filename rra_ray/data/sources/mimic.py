"""MIMIC-III and MIMIC-IV, which differ in a few column names and in how they give age."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from rra_ray.config.cohort import Cohort
from rra_ray.data import demographics
from rra_ray.data.cohort.codes import versioned
from rra_ray.data.database import Database, Past, one_row_each
from rra_ray.data.demographics import AGE, ETHNICITY, INSURANCE, MAX_AGE, SEX
from rra_ray.data.sources.concept_tables import ConceptTables, Layout
from rra_ray.data.sources.folder import Folder
from rra_ray.data.sources.mimic_history import admission_ends, from_procedure, mimic_history
from rra_ray.data.tables.rows import Rows
from rra_ray.errors import UserError

_ELECTIVE = ("ELECTIVE", "SURGICAL SAME DAY ADMISSION")
_DEAD = ("DEAD/EXPIRED", "DIED")
_DAY = np.timedelta64(1, "D")
_STAY_ID = {3: "icustay_id", 4: "stay_id"}
_DAYS_OF_DEATHS = {"MIMIC-IV": 365, "MIMIC-III": 90, "MIMIC-III's CareVue era": 1460}
"""For how long after discharge each database knows every death."""


def read_mimic(path: Path, cohort: Cohort, version: int) -> Database:
    check_cohort(cohort, version)
    folder = Folder(path)
    stay_rows = folder.open(
        "icustays",
        ["subject_id", "hadm_id", _STAY_ID[version], "intime", "outtime"],
        ["dbsource", "first_careunit"],
    ).read()
    stays = _stays(stay_rows, _STAY_ID[version])
    admissions = _admissions(folder, cohort, version)
    patients = _patients(folder, version)
    for table, frame, key, column in (
        ("admissions", admissions, "admission_id", "hadm_id"),
        ("patients", patients, "patient_id", "subject_id"),
    ):
        orphans = ~stay_rows.ids(column).isin(frame[key])
        stay_rows.refuse(orphans.to_numpy(), column, f"is not in {table}")
    # The admission in which a patient died need not include an ICU stay.
    deaths = admissions.groupby("patient_id")["death_time"].min()
    stays = stays.merge(admissions.drop(columns=["patient_id", "death_time"]), on="admission_id")
    stays = stays.merge(patients, on="patient_id").join(deaths, on="patient_id")
    stays["died_in_hospital"] = died_in_hospital(stays)
    if cohort.horizon_days == "hospital_stay":
        stays["outcome_known"] = True
    else:
        stays["outcome_known"] |= stays["death_time"].notna()
    flow = [("ICU stays", len(stays))]
    newborns = stays["stay_id"][stays["newborn"]].tolist()
    if newborns:
        stays = stays[~stays["newborn"]].copy()
        flow.append(("Not a newborn's admission", len(stays)))
    stays["timeline"] = stays["patient_id"]
    if cohort.exclude_procedure_returns:
        stays["from_procedure"] = from_procedure(folder, stays)
    if version == 3:
        stays["age"] = demographics.age_at(stays["intime"], stays["birth_date"])
    else:
        stays["age"] = (stays["intime"].dt.year - stays["birth_year"]).clip(upper=MAX_AGE)
        # MIMIC-III has already merged stays up to 24 hours apart.
        stays["merge_gap"] = merge_gap(cohort)
    tables = ConceptTables(folder, "mimic", _layouts(version), cohort, stays.columns)
    spells, notes = None, []
    if version == 3 and cohort.window == "first" and (spells := _spells(folder)) is None:
        notes.append(
            "There is no transfers table, so a patient who was on a ward at the window's end and "
            "came back within a day is taken to have stayed in the ICU."
        )
    return Database(
        stays=stays,
        static=(AGE, SEX, INSURANCE, ETHNICITY),
        subgroups=tuple(stays.filter(["unit", "dbsource", "anchor_year_group"]).columns),
        diagnoses=_diagnoses(folder, stays, cohort, version),
        spells=spells,
        variables=tables.variables,
        event_tables=tables.open,
        review=tables.review,
        history=mimic_history(folder, version),
        past=Past(partial(admission_ends, folder), partial(_codes, folder, version)),
        earlier_flow=flow,
        dropped_ids=newborns,
        notes=notes,
    )


def merge_gap(cohort: Cohort) -> np.timedelta64:
    return np.timedelta64(24 if cohort.merge_stays else 1, "h")


def check_cohort(cohort: Cohort, version: int) -> None:
    if version == 3 and cohort.merge_stays is False:
        raise UserError(
            "MIMIC-III comes with stays up to 24 hours apart already joined, so "
            "`merge_stays: false` cannot apply; remove it."
        )
    if version == 3 and cohort.exclude_procedure_returns:
        raise UserError(
            "MIMIC-III does not name the places outside its ICUs, so exclude_procedure_returns "
            "cannot apply; remove it."
        )
    carevue = {era.lower() for era in cohort.dbsource or ()} == {"carevue"}
    name = "MIMIC-IV" if version == 4 else "MIMIC-III's CareVue era" if carevue else "MIMIC-III"
    days = _DAYS_OF_DEATHS[name]
    if cohort.count_death and cohort.horizon_days != "hospital_stay" and cohort.horizon_days > days:
        raise UserError(
            f"horizon_days is {cohort.horizon_days}, but {name} has deaths for only {days} days "
            "after discharge, and later ones would pass for negatives. Shorten it, or set "
            "`count_death: false`."
        )


def _stays(rows: Rows, id_column: str) -> pd.DataFrame:
    stays = pd.DataFrame(
        {
            "stay_id": rows.ids(id_column),
            "patient_id": rows.ids("subject_id"),
            "admission_id": rows.ids("hadm_id"),
            "intime": rows.times("intime"),
            "outtime": rows.times("outtime"),
        }
    )
    for name, column in (("dbsource", "dbsource"), ("unit", "first_careunit")):
        if column in rows:
            stays[name] = rows.text(column)
    return one_row_each(stays, "stay_id", rows, id_column)


def _admissions(folder: Folder, cohort: Cohort, version: int) -> pd.DataFrame:
    renamed = version == 4 and not folder.open("admissions", ["hadm_id"], ["ethnicity"]).columns[1:]
    in_hospital = cohort.horizon_days == "hospital_stay"
    # Version 2 both renamed ethnicity to race and added the deaths outside hospital.
    if version == 4 and not renamed and cohort.count_death and not in_hospital:
        raise UserError(
            "This is MIMIC-IV v1, which lacks deaths outside hospital, so a label of death within "
            f"{cohort.horizon_days} days would be wrong. Use v2 or later, or set "
            "`count_death: false` or `horizon_days: hospital_stay` in a cohort file."
        )
    ethnicity = "race" if renamed else "ethnicity"
    times = {"admittime": "hospital_admission", "dischtime": "hospital_discharge"}
    columns = ["subject_id", "hadm_id", "insurance", ethnicity, "deathtime"]
    columns += times if in_hospital or cohort.clock == "hospital_discharge" else []
    columns += ["admission_type"] if cohort.exclude_elective_returns else []
    columns += ["discharge_location"] if cohort.exclude_hospice else []
    optional = [*times, "admission_type", "discharge_location", "hospital_expire_flag"]
    rows = folder.open("admissions", columns, [c for c in optional if c not in columns]).read()
    admissions = pd.DataFrame(
        {
            "patient_id": rows.ids("subject_id"),
            "admission_id": rows.ids("hadm_id"),
            "insurance": rows.text("insurance").map(demographics.insurance_group),
            "ethnicity": rows.text(ethnicity).map(demographics.ethnic_group),
            "death_time": rows.times("deathtime"),
            **{name: rows.times(column) for column, name in times.items() if column in rows},
        }
    )
    admissions = admissions.assign(newborn=False, expired=np.nan)
    if "hospital_expire_flag" in rows:
        admissions["expired"] = rows.flags("hospital_expire_flag")
    if "admission_type" in rows:
        kind = rows.text("admission_type").str.upper()
        admissions = admissions.assign(elective=kind.isin(_ELECTIVE), newborn=kind == "NEWBORN")
    if "discharge_location" in rows:
        location = rows.text("discharge_location").str.upper()
        admissions["hospice"] = location.str.contains("HOSPICE")
        admissions.loc[location.isin(_DEAD), "expired"] = 1
    return with_untimed_deaths(one_row_each(admissions, "admission_id", rows, "hadm_id"))


def with_untimed_deaths(admissions: pd.DataFrame) -> pd.DataFrame:
    """A death that has a mark and no time was at discharge, unless the patient came back."""
    times = admissions.reindex(columns=["hospital_admission", "hospital_discharge"])
    admitted, discharged = (times[name].astype("datetime64[s]") for name in times)
    # An organ donor is admitted again at once.
    came_back = admitted.groupby(admissions["patient_id"]).transform("max") > discharged + _DAY
    timed = admissions["death_time"].notna()
    expired = admissions["expired"].mask(came_back, 0).mask(timed, 1)
    death_time = admissions["death_time"].fillna(discharged.where(expired == 1))
    return admissions.assign(expired=expired, death_time=death_time)


def died_in_hospital(stays: pd.DataFrame) -> "pd.Series[bool]":
    died = stays["expired"] == 1
    if "hospital_discharge" in stays:
        # A date alone, on the day of discharge, may be that of a death at home.
        died |= stays["death_date"] < stays["hospital_discharge"].dt.normalize()
        died |= stays["death_time"] <= stays["hospital_discharge"]
    return died


def _spells(folder: Folder) -> pd.DataFrame | None:
    if not folder.find("transfers"):
        return None
    rows = folder.open("transfers", ["icustay_id", "intime", "outtime"]).read()
    rows = rows.where(rows.filled("icustay_id"))
    times = {column: rows.times(column) for column in ("intime", "outtime")}
    return pd.DataFrame({"stay_id": rows.ids("icustay_id"), **times})


def _patients(folder: Folder, version: int) -> pd.DataFrame:
    birth = ["dob"] if version == 3 else ["anchor_age", "anchor_year"]
    columns = ["subject_id", "gender", "dod", *birth]
    other_dates = ["dod_hosp", "dod_ssn"]
    optional = ["anchor_year_group", "expire_flag", *other_dates]
    rows = folder.open("patients", columns, optional).read()
    patients = pd.DataFrame(
        {
            "patient_id": rows.ids("subject_id"),
            "sex": demographics.read_sex(rows, "gender"),
            "death_date": rows.dates("dod"),
        }
    )
    for column in filter(rows.__contains__, other_dates):
        patients["death_date"] = patients["death_date"].fillna(pd.Series(rows.dates(column)))
    # A death without any date may or may not fall within the horizon.
    dead = rows.flags("expire_flag") == 1 if "expire_flag" in rows else False
    patients["outcome_known"] = ~(patients["death_date"].isna() & dead)
    if version == 3:
        patients["birth_date"] = rows.dates("dob")
    else:
        patients["anchor_year"] = rows.numbers("anchor_year")
        patients["birth_year"] = patients["anchor_year"] - rows.numbers("anchor_age")
    if "anchor_year_group" in rows:
        patients["anchor_year_group"] = rows.text("anchor_year_group")
    return one_row_each(patients, "patient_id", rows, "subject_id")


def _diagnoses(
    folder: Folder, stays: pd.DataFrame, cohort: Cohort, version: int
) -> pd.DataFrame | None:
    if not (folder.find("diagnoses_icd") or cohort.diagnoses or cohort.exclude_diagnoses):
        return None
    return _codes(folder, version).merge(stays[["admission_id", "stay_id"]])[["stay_id", "code"]]


def _codes(folder: Folder, version: int) -> pd.DataFrame:
    columns = ["icd9_code"] if version == 3 else ["icd_code", "icd_version"]
    rows = folder.open("diagnoses_icd", ["hadm_id", *columns]).read()
    codes = versioned(rows.text(columns[0]), "9" if version == 3 else rows.ids("icd_version"))
    return pd.DataFrame({"admission_id": rows.ids("hadm_id"), "code": codes})


def _layouts(version: int) -> dict[str, Layout | None]:
    lab = {"patient": "subject_id", "item": "itemid", "time": "charttime", "recorded": "storetime"}
    errors = {"error": ["1"], "iserror": ["1"], "statusdescription": ["Rewritten"]}
    icu = lab | {"stay": _STAY_ID[version], "errors": errors}
    # Such a row is often stored only as it closes, but a treatment is known from its start.
    interval = icu | {"time": "starttime", "end": "endtime", "recorded": None}
    worded = {"value": "valuenum", "text": "value"}
    rate = {"value": "rate", "parallel": True}
    carevue = Layout("inputevents_cv", icu | rate | {"stops": {"stopped": ["Stopped", "D/C'd"]}})
    metavision = "_mv" if version == 3 else ""
    return {
        "chartevents": Layout("chartevents", icu | worded),
        "labevents": Layout("labevents", lab | worded | {"stated_unit": "valueuom"}),
        "outputevents": Layout("outputevents", icu | {"value": "value", "drop_text_values": True}),
        "procedureevents": Layout(f"procedureevents{metavision}", interval),
        "inputevents": Layout(f"inputevents{metavision}", interval | rate),
        "inputevents_cv": carevue if version == 3 else None,
    }
