"""What is known at a window's end, and the settings that would choose stays by what follows it."""

import numpy as np
import pandas as pd

from rra_ray.config.cohort import Cohort
from rra_ray.data.database import Database
from rra_ray.errors import UserError


def refuse_hindsight(cohort: Cohort, database: Database) -> None:
    if cohort.window != "first":
        return
    hours = cohort.window_hours
    untimed = database.diagnoses is not None and "time" not in database.diagnoses
    late = {
        "diagnoses": cohort.diagnoses and untimed,
        "exclude_diagnoses": cohort.exclude_diagnoses and untimed,
        "min_stay_hours": (cohort.min_stay_hours or 0) > hours,
        "max_stay_hours": (cohort.max_stay_hours or 0) > hours,
        "exclude_hospice": cohort.exclude_hospice,
    }
    if keys := [key for key, used in late.items() if used]:
        lifted = [f"`{key}: {'false' if key == 'exclude_hospice' else 'null'}`" for key in keys]
        raise UserError(
            f"The window is a stay's first {hours} hours, and the cohort's {', '.join(keys)} would "
            "choose stays by what is known only later. In the cohort file, set "
            f"{', '.join(lifted)}, or `window: last`."
        )


def known_outtime(
    stays: pd.DataFrame, rows: pd.DataFrame, spells: pd.DataFrame | None, cohort: Cohort
) -> "pd.Series[pd.Timestamp]":
    """The end of each merged stay, less the parts that began after its window.

    A patient who is on the ward when the window ends has left, whether or not they come back.
    """
    if cohort.window != "first":
        return stays["outtime"]
    closes = (stays["intime"] + _length(cohort)).set_axis(stays["stay_id"])

    def last_end(parts: pd.DataFrame, key: str) -> "pd.Series[pd.Timestamp]":
        close = closes.reindex(parts[key]).set_axis(parts.index)
        # A part without an end goes on, unless the patient has left the hospital.
        ends = parts["outtime"].fillna(parts.get("hospital_discharge", parts["outtime"]))
        ends = ends.fillna(close + np.timedelta64(1, "s")).where(parts["intime"] <= close)
        return ends.groupby(parts[key]).max().reindex(closes.index).set_axis(stays.index)

    ends = last_end(rows, "whole_id")
    if spells is None:
        return ends
    left = last_end(spells, "stay_id")
    return ends.mask(left < ends, left)


def window_end(stays: pd.DataFrame, cohort: Cohort) -> "pd.Series[pd.Timestamp]":
    if cohort.window != "first":
        return stays["outtime"]
    return stays["known_outtime"].clip(upper=stays["intime"] + _length(cohort))


def known_diagnoses(diagnoses: pd.DataFrame, stays: pd.DataFrame, cohort: Cohort) -> pd.DataFrame:
    """Where codes have a time, a first-hours window sees only those entered by its end."""
    if cohort.window != "first" or "time" not in diagnoses:
        return diagnoses
    ends = window_end(stays, cohort).set_axis(stays["stay_id"])
    return diagnoses[diagnoses["time"] <= ends.reindex(diagnoses["stay_id"]).to_numpy()]


def _length(cohort: Cohort) -> np.timedelta64:
    return np.timedelta64(cohort.window_hours, "h")
