"""What an export's stays can get wrong while each cell looks right."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from rra_ray.config.cohort import Cohort
from rra_ray.data.tables.rows import Rows
from rra_ray.data.tables.times import FEWEST_MIDNIGHTS
from rra_ray.errors import UserError

HIDDEN_BIRTH = np.datetime64("1900-01-01")
"""Pseudonymised exports give the oldest patients this birthday."""
_TIMES = ("intime", "outtime", "hospital_admission", "hospital_discharge")
_DEATHS = ("death_time", "death_date")
_YEAR = pd.Timedelta(days=365.25)
_YEARS_APART = 10
_ROWS_JUDGED = 10_000


def refuse_untimed(cohort: Cohort, roles: Mapping[str, str]) -> None:
    """Settings that would otherwise act on the times that stand in for unmapped ones."""
    needs = {
        "first_stay_only": (cohort.first_stay_only, "intime"),
        "split by time": (cohort.split_kind == "time", "intime"),
        "min_stay_hours": (cohort.min_stay_hours is not None, "outtime"),
        "max_stay_hours": (cohort.max_stay_hours is not None, "outtime"),
        "static features": (bool(cohort.static), "intime"),
        "static features or scores": (bool(cohort.static or cohort.scores), "outtime"),
        "outlast_window": (cohort.outlast_window, "outtime"),
        "last hours": (cohort.window == "last" and "window" in cohort.model_fields_set, "outtime"),
    }
    for setting, (used, role) in needs.items():
        if used and role not in roles:
            raise UserError(f"For the cohort's {setting}, the mapping needs stays.{role}.")


def settle_placeholders(stays: pd.DataFrame, rows: Rows, roles: Mapping[str, str]) -> None:
    """Blank the deaths that cannot be, note every blanked date, and refuse other absurd ones."""
    first = stays.groupby("patient_id")["intime"].transform("min")
    for role in stays.filter(_DEATHS).columns:
        # An organ donor's stay begins days after death, never a year.
        absurd = stays[role] < first - _YEAR
        if "birth_date" in stays:
            absurd |= stays[role] < stays["birth_date"] - pd.Timedelta(days=1)
        # The zero of Unix time, in any zone.
        absurd |= (stays[role] - pd.Timestamp(0, unit="s")).abs() <= pd.Timedelta(days=1)
        stays[role] = stays[role].mask(absurd)
    for role in stays.filter([*_TIMES, *_DEATHS, "birth_date"]).columns:
        if blanked := (rows.filled(roles[role]) & stays[role].isna()).sum():
            rows.reading.notes.append(
                f"Placeholder dates in {roles[role]}, read as blanks: {blanked:,}."
            )
    for role in stays.filter(_TIMES[1:]).columns:
        rows.refuse(
            ((stays[role] - stays["intime"]).abs() > _YEARS_APART * _YEAR).to_numpy(),
            roles[role],
            f"is over {_YEARS_APART} years from the row's {roles['intime']}; "
            "if either is a placeholder, `recode` it to null",
        )


def refuse_mere_dates(stays: pd.DataFrame, rows: Rows, roles: Mapping[str, str]) -> None:
    """Dates that a program padded with 00:00 or 23:59 would join returns and cut readings off."""
    known = stays.filter(["intime", "outtime", "death_time"]).notna()
    judged = known & (known.cumsum() <= _ROWS_JUDGED)
    at_midnight = rows.reading.times.at_midnight
    padded = [
        role
        for role in known.columns
        if rows.where(judged[role].to_numpy()).parse(roles[role], at_midnight).all()
    ]
    for role in padded:
        if stays[role].nunique() >= FEWEST_MIDNIGHTS or padded[:2] == ["intime", "outtime"]:
            remedy = "map it as death_date" if role == "death_time" else "export the times too"
            rows.refuse(
                known[role].to_numpy(),
                roles[role],
                f"has no time of day, since every time in the column is midnight; {remedy}",
            )


def refuse_shared_ids(stays: pd.DataFrame, rows: Rows, roles: Mapping[str, str]) -> None:
    """Under one id, another person's stay would be this one's return."""

    def spread(values: "pd.Series[float]") -> "pd.Series[float]":
        return (values - values.groupby(stays["patient_id"]).transform("first")).abs()

    differs = {}
    if "sex" in stays:
        differs["sex"] = spread(stays["sex"].map({"F": 0.0, "M": 1.0})) > 0
    if "birth_date" in stays:
        births = stays["birth_date"].mask(stays["birth_date"] == HIDDEN_BIRTH)
        differs["birth_date"] = spread((births - HIDDEN_BIRTH) / _YEAR) > 0
    elif "age" in stays and "intime" in roles:
        # Ages come in bands, or as of one day for all of a patient's stays.
        born = stays["intime"].dt.year - stays["age"]
        differs["age"] = (spread(stays["age"]) > _YEARS_APART) & (spread(born) > _YEARS_APART)
    for role, faulty in differs.items():
        rows.refuse(
            faulty.to_numpy(),
            roles["patient_id"],
            f"is in an earlier row with another {roles[role]}; give each person an id of their "
            "own, or correct the row",
        )
