"""The rules that keep or exclude a stay, in the order of the cohort flow."""

from collections.abc import Iterator

import pandas as pd

from rra_ray.config.cohort import Cohort
from rra_ray.data.cohort.codes import stays_with
from rra_ray.data.cohort.labels import deadline
from rra_ray.data.database import Database
from rra_ray.data.demographics import MAX_AGE
from rra_ray.errors import UserError, nearest

Rule = tuple[str, "pd.Series[bool]"]


def check_supported(cohort: Cohort, database: Database) -> None:
    """Refuse a setting that the source has no column for, rather than ignore it."""
    derived = database.labels == "derived"
    within_stay = cohort.horizon_days == "hospital_stay"
    needs = {
        "min_age": (cohort.min_age is not None, ["age"]),
        "max_age": (cohort.max_age is not None, ["age"]),
        "diagnoses": (cohort.diagnoses, ["diagnoses"]),
        "exclude_diagnoses": (cohort.exclude_diagnoses, ["diagnoses"]),
        "exclude_hospice": (cohort.exclude_hospice, ["hospice"]),
        "dbsource": (cohort.dbsource, ["dbsource"]),
        "anchor_year_group": (cohort.anchor_year_group, ["anchor_year_group"]),
        "clock": (derived and cohort.clock == "hospital_discharge", ["hospital_discharge"]),
        "horizon_days": (derived and within_stay, ["admission_id", "hospital_discharge"]),
        "count_death": (derived and cohort.count_death, ["death_time or death_date"]),
        "exclude_elective_returns": (
            derived and cohort.exclude_elective_returns,
            ["elective", "admission_id"],
        ),
    }
    known = {*database.stays.columns, *(() if database.diagnoses is None else ["diagnoses"])}
    for setting, (used, columns) in needs.items():
        for column in columns if used else ():
            if known.isdisjoint(column.split(" or ")):
                raise UserError(
                    f"The cohort's {setting} needs {column}, which this source does not give. "
                    "Supply it, or change that setting in a cohort file."
                )
    for setting in ("horizon_days", "clock", "count_death", "exclude_elective_returns"):
        if database.labels == "supplied" and setting in cohort.model_fields_set:
            raise UserError(f"The labels are supplied, so the cohort's {setting} cannot apply.")
    if within_stay and cohort.clock != "icu_discharge" and "clock" in cohort.model_fields_set:
        raise UserError("The horizon is the hospital stay, so the cohort's clock cannot apply.")
    if max(cohort.min_age or 0, cohort.max_age or 0) > MAX_AGE:
        raise UserError(f"Ages above {MAX_AGE} are read as {MAX_AGE}, so no limit can be higher.")


def review_codes(cohort: Cohort, diagnoses: pd.DataFrame | None) -> Iterator[str]:
    """Note the ICD version that a list of codes overlooks, and refuse one that sees none."""
    codes = () if diagnoses is None else diagnoses["code"].dropna().unique()
    used = {code.partition(":")[0].lower() for code in codes}
    for setting in ("diagnoses", "exclude_diagnoses"):
        listed = getattr(cohort, setting)
        if overlooked := {version for version in used if listed and not getattr(listed, version)}:
            fault = f"The cohort's {setting} lists no {min(overlooked)} codes"
            if overlooked == used:
                raise UserError(f"{fault}, and the source has no others; add them.")
            yield f"{fault}, so the source's {min(overlooked)} codes match nothing."


def rules(
    stays: pd.DataFrame, diagnoses: pd.DataFrame | None, cohort: Cohort, database: Database
) -> Iterator[Rule]:
    """Each rule's name and the stays, given in time order, that it keeps."""
    hours = pd.to_timedelta(stays["outtime"] - stays["intime"]).dt.total_seconds() / 3600
    yield "With a start and a later end", hours > 0
    yield from _survival(stays, database)
    if database.labels == "derived":
        until = deadline(stays, cohort)
        followed = until <= stays["followed_until"] if "followed_until" in stays else until.notna()
        if cohort.count_death and "outcome_known" in stays:
            followed &= stays["outcome_known"]
        if not followed[hours > 0].all():
            yield "Followed to the end of the horizon", followed
    for column in ("dbsource", "anchor_year_group"):
        if eras := getattr(cohort, column):
            yield f"{column} {', '.join(eras)}", _in_eras(stays[column], eras)
    if cohort.first_stay_only:
        yield f"First ICU stay of the {database.timeline}", ~stays.duplicated("timeline")
    if cohort.min_age is not None:
        yield f"Aged {cohort.min_age:g} or over", stays["age"] >= cohort.min_age
    if cohort.max_age is not None:
        yield f"Aged {cohort.max_age:g} or under", stays["age"] < cohort.max_age + 1
    if cohort.diagnoses and diagnoses is not None:
        having = stays_with(cohort.diagnoses, diagnoses)
        yield "With a required diagnosis", stays["stay_id"].isin(having)
    if cohort.exclude_diagnoses and diagnoses is not None:
        having = stays_with(cohort.exclude_diagnoses, diagnoses)
        yield "Without an excluded diagnosis", ~stays["stay_id"].isin(having)
    if cohort.min_stay_hours is not None:
        yield f"Longer than {cohort.min_stay_hours:g} hours", hours > cohort.min_stay_hours
    if cohort.max_stay_hours is not None:
        yield f"Shorter than {cohort.max_stay_hours:g} hours", hours < cohort.max_stay_hours
    if cohort.exclude_hospice:
        yield "Not discharged to a hospice", ~stays["hospice"]


def _survival(stays: pd.DataFrame, database: Database) -> Iterator[Rule]:
    since_date = stays["outtime"] - stays["death_date"]
    if "death_time" in database.stays:
        yield "Alive at ICU discharge", ~(stays["death_time"] <= stays["outtime"])
        if "death_date" in database.stays:
            earlier = since_date >= pd.Timedelta(days=1)
            yield "No date of death before the day of ICU discharge", ~earlier
    elif "death_date" in database.stays:
        # With dates alone, a death in the ICU looks like one on the day of discharge.
        yield "Alive after the day of ICU discharge", ~(since_date >= pd.Timedelta(0))


def _in_eras(column: "pd.Series[str]", eras: tuple[str, ...]) -> "pd.Series[bool]":
    def squeeze(era: str) -> str:
        return era.replace(" ", "").lower()

    present = {squeeze(era): era for era in column.unique()}
    for era in eras:
        if squeeze(era) not in present:
            raise UserError(f"No stay has {column.name} {era!r}. {nearest(era, present.values())}")
    return column.isin([present[squeeze(era)] for era in eras])
