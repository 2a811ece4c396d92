"""A hospital's own export, described by a mapping file."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rra_ray.config.cohort import Cohort
from rra_ray.config.table import MINUTES_IN, OFFSET_ROLES, DiagnosesTable, TableMapping
from rra_ray.config.yaml_file import read_yaml
from rra_ray.data import demographics
from rra_ray.data.cohort.codes import versioned
from rra_ray.data.database import Database, one_row_each
from rra_ray.data.demographics import AGE, ETHNICITY, INSURANCE, MAX_AGE, SEX
from rra_ray.data.draft import RESERVED_COLUMNS
from rra_ray.data.own_columns import categorical, dataset_name, read_categories, read_own_columns
from rra_ray.data.schema import StaticFeature
from rra_ray.data.sources import table_checks
from rra_ray.data.sources.padded_dates import review_padding
from rra_ray.data.sources.table_deaths import settle_deaths
from rra_ray.data.sources.table_measurements import event_tables, mapped_variables, review
from rra_ray.data.tables.file import TableFile, locate_table
from rra_ray.data.tables.header import column_key
from rra_ray.data.tables.ids import Ids, refuse_lookalikes
from rra_ray.data.tables.rows import Rows
from rra_ray.data.tables.times import Times, without_placeholders
from rra_ray.errors import UserError

_ICD_VERSIONS = {
    f"{prefix}{version}{suffix}": version
    for version in (9, 10)
    for prefix in ("", "icd", "icd-", "icd ")
    for suffix in ("", "cm", "-cm")
}
_IDS = ("stay_id", "patient_id", "admission_id")
_OUTCOMES = (
    *("label", "death_time", "death_date", "died_in_hospital", "hospital_discharge", "hospice"),
)
_SWITCHES = ("died_in_hospital", "elective", "from_procedure", "hospice")
_OLDEST = 320
"""Exports that follow MIMIC-III write an age over 89 as about 300."""
_ANY_START = np.datetime64("2000-01-01", "s")
_LONGEST_STAY = np.timedelta64(3653 * 86_400, "s")
_WORKING_COLUMNS = (
    *("timeline", "whole_id", "merge_gap", "followed_until", "outcome_known", "utc_offset"),
    "known_outtime",
)


def read_table(given: Path | dict[str, Any], cohort: Cohort) -> Database:
    # The files of a dict are relative to the working folder, which is this name's parent.
    path = _mapping_file(given) if isinstance(given, Path) else Path("the mapping")
    mapping = TableMapping.parse(read_yaml(path) if isinstance(given, Path) else given, str(path))
    variables = mapped_variables(mapping, path)
    own = mapping.stays
    roles = {
        role: column
        for role, column in own.roles.items()
        if role != "label" or (mapping.labels == "supplied" and not cohort.labels)
    }
    table_checks.refuse_untimed(cohort, roles)
    outcomes = {column_key(own.roles[role]) for role in _OUTCOMES if role in own.roles}
    for column in own.covariates:
        if column_key(column) in outcomes:
            raise UserError(f"{path}: the covariate {column!r} would give the label away.")
        if cohort.window == "first" and column_key(column) == column_key(own.outtime or ""):
            raise UserError(
                f"{path}: the covariate {column!r} is not known at the end of the first hours."
            )
    columns = [*roles.values(), *own.covariates, *own.subgroups]
    file = locate_table(own.file, "stays", path.parent)
    rows = TableFile(file, columns, spelling=mapping, recode=own.recode).read()
    if not rows:
        raise UserError(f"{rows.reading.path} has a header and no stays.")
    stays, static = _stays(rows, roles, own.time_unit)
    if mapping.labels == "derived" and not cohort.labels:
        settle_deaths(stays, rows, roles, cohort)
    taken = {*RESERVED_COLUMNS, *_WORKING_COLUMNS, *type(own).model_fields, *variables}
    # Unless it is mapped, the hospital may be a column of the user's own.
    taken -= set() if own.hospital else {"hospital"}
    to_score = mapping.labels == "none" and not cohort.labels
    own_columns, covariates = read_own_columns(
        rows, own.covariates, own.subgroups, taken, to_score=to_score
    )
    if cohort.outcome == "mortality" and own.died_in_hospital and not own.hospital_discharge:
        # Where the column says no for some, a blank may be a patient who is still in hospital.
        died = rows.flags(own.died_in_hospital)
        stays["outcome_known"] = ~np.isnan(died) | (0 not in died)
    stays = one_row_each(stays.join(own_columns), "stay_id", rows, own.stay_id)
    if not (variables or static or covariates or mapping.diagnoses):
        raise UserError(f"{path} gives a model nothing to read; map measurements or covariates.")
    if mapping.transfer_minutes != "never" and own.intime and own.outtime:
        # Whatever the labels, so that a model scores stays like those it was trained on.
        stays["merge_gap"] = np.timedelta64(mapping.transfer_minutes, "m")
    if mapping.labels != "derived":
        stays = stays.assign(label=stays.get("label", np.nan), outcome=None)
    elif mapping.follow_up_ends != "never":
        last_second = np.datetime64(mapping.follow_up_ends, "s") + 86_399
        stays["followed_until"] = last_second - stays["utc_offset"]
    return Database(
        stays=stays,
        static=static + covariates,
        subgroups=(*["hospital"] * bool(own.hospital), *map(dataset_name, own.subgroups)),
        diagnoses=_diagnoses(mapping.diagnoses, path, stays) if mapping.diagnoses else None,
        variables=variables,
        event_tables=partial(event_tables, mapping, path, variables),
        review=partial(review, mapping, rows),
        default_channels="all",
        labels=mapping.labels,
        label_meaning=mapping.label_meaning or "none",
        made_up=mapping.made_up,
        open_ended=not own.outtime,
        recipe={"mapping": mapping.model_dump(mode="json", exclude_defaults=True)},
        notes=[*rows.reading.notes, *review_padding(stays, cohort)],
    )


def _mapping_file(path: Path) -> Path:
    files = sorted(path.glob("*.y*ml")) if path.is_dir() else [path]
    if len(files) > 1:
        files = [file for file in files if file.stem == "mapping"]
    if len(files) != 1 or files[0].suffix.lower() not in (".yaml", ".yml"):
        raise UserError(f"Give the YAML file that maps the export's columns as PATH, not {path}.")
    return files[0]


def _stays(
    rows: Rows, roles: dict[str, str], time_unit: str | None
) -> tuple[pd.DataFrame, tuple[StaticFeature, ...]]:
    readers: dict[str, Callable[[str], Any]] = {
        **dict.fromkeys(_IDS, rows.ids),
        **dict.fromkeys(["intime", "outtime", "death_time"], rows.times),
        **dict.fromkeys(["hospital_admission", "hospital_discharge"], rows.times),
        "birth_date": partial(_birth_dates, rows),
        "death_date": lambda column: without_placeholders(rows.dates(column)),
        **dict.fromkeys(_SWITCHES, lambda column: rows.flags(column) == 1),
        "hospital": partial(read_categories, rows),
        "label": rows.flags,
        "age": rows.numbers,
        "sex": partial(demographics.read_sex, rows),
        "insurance": partial(read_categories, rows, usual=INSURANCE.categories),
        "ethnicity": partial(read_categories, rows, usual=ETHNICITY.categories),
    }
    counted = [role for role in OFFSET_ROLES if time_unit and role in roles]
    stays = pd.DataFrame(
        {role: readers[role](roles[role]) for role in roles if role not in counted}
    )
    if "intime" in roles:
        table_checks.settle_placeholders(stays, rows, roles)
        table_checks.refuse_mere_dates(stays, rows, roles)
        clock = roles["outtime" if "outtime" in stays else "intime"]
        stays["timeline"] = stays["patient_id"]
        stays["utc_offset"] = rows.parse(clock, rows.reading.times.utc_offsets)
    else:
        # No two stays' times can be compared, so any start will do.
        stays["timeline"], stays["intime"] = stays["stay_id"], _ANY_START
        stays["utc_offset"] = np.timedelta64(0, "s")
    for role in counted:
        stays[role] = stays["intime"] + _durations(rows, roles[role], str(time_unit))
    if "outtime" not in roles:
        stays["outtime"] = stays["intime"] + _LONGEST_STAY
    # An id under two spellings could lose a return, or put a patient in both splits.
    for role in stays.filter(_IDS).columns:
        refuse_lookalikes(rows, roles[role])
    backwards = stays["outtime"] < stays["intime"]
    rows.refuse(backwards.to_numpy(), roles.get("outtime", ""), "is before the stay's start")
    if "birth_date" in stays:
        stays["age"] = demographics.age_at(
            stays["intime"] + stays["utc_offset"], stays["birth_date"]
        )
    static = []
    if "age" in stays:
        column = roles.get("age") or roles["birth_date"]
        rows.refuse((stays["age"] < 0).to_numpy(), column, "gives a negative age")
        rows.refuse((stays["age"] > _OLDEST).to_numpy(), column, "is not an age in years")
        stays["age"] = stays["age"].clip(upper=MAX_AGE)
        static.append(AGE)
    table_checks.refuse_shared_ids(stays, rows, roles)
    static += [SEX] if "sex" in stays else []
    for name in stays.filter(["insurance", "ethnicity"]).columns:
        if stays[name].notna().any():
            static.append(categorical(name, stays[name], rows))
        else:
            rows.reading.notes.append(f"{roles[name]} is blank in every row, and is left out.")
    return stays, tuple(static)


def _durations(rows: Rows, column: str, unit: str) -> NDArray[np.timedelta64]:
    seconds = (rows.numbers(column) * MINUTES_IN[unit] * 60).round()
    too_long = abs(seconds) > _LONGEST_STAY.astype(int)
    rows.refuse(too_long, column, f"is over ten years, in {unit} since admission")
    return seconds.astype("timedelta64[s]")


def _birth_dates(rows: Rows, column: str) -> Times:
    births = rows.dates(column)
    short = ~np.isnat(births) & rows.parse(column, rows.reading.times.lacks_century)
    rows.refuse(short, column, "has no century; write years of birth with four digits")
    return np.where(births == table_checks.HIDDEN_BIRTH, births, without_placeholders(births))


def _diagnoses(table: DiagnosesTable, mapping_file: Path, stays: pd.DataFrame) -> pd.DataFrame:
    key = "stay_id" if table.stay_id else "admission_id"
    key_column = str(getattr(table, key))
    fixed = _ICD_VERSIONS.get(table.version.lower())
    columns = [key_column, table.code, *([] if fixed else [table.version])]
    rows = TableFile(locate_table(table.file, "diagnoses", mapping_file.parent), columns).read()
    rows = rows.where(rows.filled(table.code))
    if not rows:
        raise UserError(f"{rows.reading.path} has a header and no codes.")
    if not (Ids(stays[key].drop_duplicates()).find(rows, key_column) >= 0).any():
        raise UserError(f"No {key_column} in {rows.reading.path} is that of a stay.")
    for shared in stays[key][stays.duplicated(key) & ~stays.duplicated([key, "patient_id"])]:
        raise UserError(
            f"The admission {shared!r} belongs to several patients, who would get each other's "
            "diagnoses. Give each admission an id of its own, or list the codes by stay_id."
        )
    versions = np.full(len(rows), fixed) if fixed else rows.lookup(table.version, _ICD_VERSIONS, 0)
    rows.refuse(versions == 0, table.version, "is not an ICD version, 9 or 10")
    text = rows.text(table.code)
    icd9_shape = text.str.fullmatch(r"(?i)(\d{3}|V\d\d|E\d{3})\.?\d?\d?").to_numpy()
    icd10_shape = text.str.fullmatch(r"(?i)[A-Z]\d[A-Z\d][A-Z\d.+*!-]*").to_numpy()
    rows.refuse(
        ~np.where(versions == 9, icd9_shape, icd10_shape),
        table.code,
        "is not one code of its ICD version (spreadsheets drop leading zeros)",
    )
    codes = versioned(text, pd.Series(versions.astype(int)).astype("str"))
    diagnoses = pd.DataFrame({key: rows.ids(key_column), "code": codes})
    return diagnoses.merge(stays.filter(["stay_id", "admission_id"]), on=key)[["stay_id", "code"]]
