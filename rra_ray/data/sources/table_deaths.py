"""An export may record a death by its flag alone, or by its time alone."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from rra_ray.config.cohort import Cohort
from rra_ray.data.tables.rows import Rows


def settle_deaths(
    stays: pd.DataFrame, rows: Rows, roles: Mapping[str, str], cohort: Cohort
) -> None:
    """Where both are mapped, fill the blanks of each from the other."""
    columns = stays.filter(["death_time", "death_date"]).columns
    if "died_in_hospital" not in roles or columns.empty:
        return
    times = stays.reindex(columns=["death_time", "death_date", "hospital_discharge"])
    times, patient = times.astype("datetime64[s]"), stays["patient_id"]
    deaths, discharge = times.groupby(patient).transform("min"), times["hospital_discharge"]
    untimed = stays["died_in_hospital"] & deaths[columns].isna().all(axis="columns")
    if cohort.count_death and cohort.horizon_days != "hospital_stay":
        rows.refuse(
            (untimed & discharge.isna() & stays["outtime"].notna()).to_numpy(),
            roles["died_in_hospital"],
            "marks a death that has no date, and would pass for a survival; give its date, or the "
            "row's hospital_discharge",
        )

    def day(time: "pd.Series[pd.Timestamp]") -> "pd.Series[pd.Timestamp]":
        local: pd.Series[pd.Timestamp] = time + stays["utc_offset"]
        return local.dt.normalize()

    # A date alone, on the day of discharge, may be that of a death at home.
    earlier = (deaths["death_time"] <= discharge) | (deaths["death_date"] < day(discharge))
    stays["died_in_hospital"] |= earlier & np.isnan(rows.flags(roles["died_in_hospital"]))

    # The death was at discharge, unless the patient came back. An organ donor does so at once.
    last_entry = stays["intime"].groupby(patient).transform("max")
    death = discharge.where(untimed & (last_entry <= discharge + np.timedelta64(1, "D")))
    # A discharge that is only dated would fall before the stay's end.
    death = death.mask(death < stays["outtime"], stays["outtime"])
    role = columns[0]
    stays[role] = stays[role].fillna(death if role == "death_time" else day(death))
