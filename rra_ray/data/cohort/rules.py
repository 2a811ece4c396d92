"""The rules that keep or exclude a stay, in the order of the cohort flow."""

from collections.abc import Iterator

import pandas as pd

from rra_ray.config.cohort import READMISSION_KEYS, Cohort
from rra_ray.data.cohort.codes import stays_with
from rra_ray.data.cohort.hindsight import window_end
from rra_ray.data.cohort.labels import followed
from rra_ray.data.database import Database
from rra_ray.data.demographics import MAX_AGE
from rra_ray.errors import UserError, nearest

Rule = tuple[str, "pd.Series[bool]"]


def check_supported(cohort: Cohort, database: Database) -> None:
    """Refuse a setting that the source has no column for, rather than ignore it."""
    derived = database.labels == "derived" and cohort.outcome == "readmission"
    mortality = database.labels == "derived" and cohort.outcome == "mortality"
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
        "exclude_procedure_returns": (
            derived and cohort.exclude_procedure_returns,
            ["from_procedure"],
        ),
        "outcome, death in hospital,": (
            mortality,
            [
                "died_in_hospital or hospital_discharge",
                "died_in_hospital or death_time or death_date",
            ],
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
    for setting in ("outcome", *READMISSION_KEYS):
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
    readmission = database.labels == "derived" and cohort.outcome == "readmission"
    hours = pd.to_timedelta(stays["known_outtime"] - stays["intime"]).dt.total_seconds() / 3600
    # A return needs a living patient's discharge, however long after the window that comes.
    whole = (hours > 0) & (stays["outtime"].notna() | (not readmission))
    if not database.open_ended:
        yield "With a start and a later end", whole
    elif not whole.all():
        yield "With a start", whole
    if cohort.outlast_window:
        yield f"In the ICU for more than {cohort.window_hours} hours", hours > cohort.window_hours
    if readmission or cohort.window == "last":
        yield from _survival(stays, database, stays["outtime"], "ICU discharge")
    else:
        yield from _survival(stays, database, window_end(stays, cohort), "the window's end")
    if database.labels == "derived":
        seen = followed(stays, cohort, database.timeline == "hospital stay")
        if not seen[whole].all():
            end = "the end of the horizon" if readmission else "hospital discharge"
            yield f"Followed to {end}", seen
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


def _survival(
    stays: pd.DataFrame, database: Database, until: "pd.Series[pd.Timestamp]", moment: str
) -> Iterator[Rule]:
    since_date = until - stays["death_date"]
    earlier = since_date >= pd.Timedelta(days=1)
    if "death_time" in database.stays:
        yield f"Alive at {moment}", ~(stays["death_time"] <= until)
        if "death_date" in database.stays:
            yield f"No date of death before the day of {moment}", ~earlier
    elif "death_date" in database.stays:
        # With dates alone, a death in the ICU looks like one on the day of discharge.
        on_leaving = (since_date >= pd.Timedelta(0)) & (until >= stays["known_outtime"])
        when = "after the day of" if moment == "ICU discharge" else "at"
        yield f"Alive {when} {moment}", ~(earlier | on_leaving)


def _in_eras(column: "pd.Series[str]", eras: tuple[str, ...]) -> "pd.Series[bool]":
    def squeeze(era: str) -> str:
        return era.replace(" ", "").lower()

    present = {squeeze(era): era for era in column.unique()}
    for era in eras:
        if squeeze(era) not in present:
            raise UserError(f"No stay has {column.name} {era!r}. {nearest(era, present.values())}")
    return column.isin([present[squeeze(era)] for era in eras])
