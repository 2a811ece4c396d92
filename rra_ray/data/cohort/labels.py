"""Return to the ICU and death, found among all stays before any is excluded."""

import numpy as np
import pandas as pd

from rra_ray.config.cohort import Cohort


def describe_label(cohort: Cohort, ends_at_discharge: bool) -> str:
    if cohort.outcome == "mortality":
        return "in-hospital death" + " after ICU discharge" * (cohort.window == "last")
    event = "non-elective ICU return" if cohort.exclude_elective_returns else "ICU return"
    event += " (not straight from a procedure)" if cohort.exclude_procedure_returns else ""
    event += " or death" if cohort.count_death else ""
    if cohort.horizon_days == "hospital_stay":
        return f"{event} within the hospital stay"
    place = "ICU" if cohort.clock == "icu_discharge" else "hospital"
    days = "1 day" if cohort.horizon_days == 1 else f"{cohort.horizon_days} days"
    limit = ", in the same hospital stay" if ends_at_discharge else ""
    return f"{event} within {days} of {place} discharge{limit}"


def with_deaths(stays: pd.DataFrame) -> pd.DataFrame:
    """Give each stay its timeline's earliest time of death; a date serves only without one."""
    deaths = stays.reindex(columns=["death_time", "death_date"]).astype("datetime64[s]")
    earliest = deaths.groupby(stays["timeline"]).transform("min")
    time = earliest["death_time"]
    # As the instant at which the day begins, a date compares with times in any zone.
    midnight = earliest["death_date"] - stays.get("utc_offset", np.timedelta64(0, "s"))
    return stays.assign(death_time=time, death_date=midnight.where(time.isna()))


def _deadline(stays: pd.DataFrame, cohort: Cohort) -> "pd.Series[pd.Timestamp]":
    """The last instant at which an outcome counts."""
    if cohort.horizon_days == "hospital_stay":
        return stays["hospital_discharge"]
    start = stays["outtime" if cohort.clock == "icu_discharge" else "hospital_discharge"]
    return start + np.timedelta64(cohort.horizon_days, "D")


def with_labels(stays: pd.DataFrame, cohort: Cohort) -> pd.DataFrame:
    """Add `label` and `outcome` to stays in time order. A return precedes a death."""
    if cohort.outcome == "mortality":
        died = _died_in_admission(stays)
        outcome = pd.Series(None, stays.index, "str").mask(died, "death")
        return stays.assign(label=died.astype("int8"), outcome=outcome)
    until = _deadline(stays, cohort)
    following = _next_stay(stays, cohort)
    if cohort.horizon_days == "hospital_stay":
        returned = following["admission_id"] == stays["admission_id"]
        died = _died_in_hospital(stays)
    else:
        arrival = following["intime"]
        if cohort.clock == "hospital_discharge" and "hospital_admission" in stays:
            arrival = following["hospital_admission"].fillna(arrival)
        returned = arrival <= until
        died = _died_by(stays, until)
    died = died & cohort.count_death
    outcome = pd.Series(None, stays.index, "str").mask(died, "death").mask(returned, "return")
    return stays.assign(label=outcome.notna().astype("int8"), outcome=outcome)


def followed(stays: pd.DataFrame, cohort: Cohort, ends_at_discharge: bool) -> "pd.Series[bool]":
    """Whether each labelled stay's outcome would have been seen."""
    mortality = cohort.outcome == "mortality"
    flag_alone = mortality and "hospital_discharge" not in stays
    until = stays["outtime"] if flag_alone else _deadline(stays, cohort)
    seen = until <= stays["followed_until"] if "followed_until" in stays else until.notna()
    if cohort.count_death and "outcome_known" in stays:
        known = stays["outcome_known"]
        # How a hospital stay ended does not matter to a horizon that ends before it.
        seen &= known | (until < stays["hospital_discharge"]) if ends_at_discharge else known
    return seen | (stays["label"] == 1) if mortality else seen


def _died_in_admission(stays: pd.DataFrame) -> "pd.Series[bool]":
    """In the ICU or later. An export may mark a death in the admission's last stay alone."""
    died = _died_in_hospital(stays) | (stays["death_time"] <= stays["outtime"])
    if "admission_id" not in stays:
        return died
    return died.groupby([stays["timeline"], stays["admission_id"]]).transform("any")


def _died_by(stays: pd.DataFrame, until: "pd.Series[pd.Timestamp]") -> "pd.Series[bool]":
    return stays["death_time"].fillna(stays["death_date"]) <= until


def _died_in_hospital(stays: pd.DataFrame) -> "pd.Series[bool]":
    # The recorded times of a death and of its discharge can differ by hours, so a flag is better.
    if "died_in_hospital" in stays:
        return stays["died_in_hospital"]
    discharge = stays["hospital_discharge"]
    clock = discharge + stays["utc_offset"]
    # A discharge at midnight is a date without its time.
    day_ends = discharge + np.timedelta64(86_399, "s")
    return _died_by(stays, discharge.mask(clock == clock.dt.normalize(), day_ends))


def _next_stay(stays: pd.DataFrame, cohort: Cohort) -> pd.DataFrame:
    """For each stay, the first that starts at or after its end and could count as a return."""
    # A stay that starts after death is an organ donation.
    eligible = stays["intime"].notna() & ~(stays["intime"] > stays["death_time"])
    if cohort.exclude_elective_returns:
        # A second visit to the ICU is unplanned even within a planned admission.
        eligible &= ~stays["elective"] | stays.duplicated(["timeline", "admission_id"])
    if cohort.exclude_procedure_returns:
        eligible &= ~stays["from_procedure"]
    columns = ["timeline", "intime", "admission_id", "hospital_admission"]
    ended = stays[["timeline", "outtime"]].dropna().sort_values("outtime")
    following = pd.merge_asof(
        ended,
        stays[eligible].filter(columns).sort_values("intime", kind="stable"),
        left_on="outtime",
        right_on="intime",
        by="timeline",
        direction="forward",
    )
    return following.set_index(ended.index).reindex(stays.index)
