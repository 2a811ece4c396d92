"""The features of history.yaml: what is known of a stay's course and past at its window's end."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from rra_ray.config.cohort import Codes
from rra_ray.data.cohort.codes import stays_with
from rra_ray.data.database import Database, Past, Recorder
from rra_ray.data.grid import HOUR
from rra_ray.data.schema import StaticFeature
from rra_ray.errors import UserError

_TABLE = yaml.load(Path(__file__).with_name("history.yaml").read_bytes(), yaml.CBaseLoader)
_CONDITIONS = _TABLE["comorbidities"]
SURGICAL_SERVICES = "|".join(_TABLE["surgical_services"])
COMORBIDITIES = ("charlson", *_CONDITIONS)
FEATURES = {
    name: StaticFeature(name=name, categories=tuple(sorted(_TABLE["features"].get(name, ()))))
    for name in [*_TABLE["features"], *COMORBIDITIES]
}
FEATURE_SETS = {"history": tuple(FEATURES), "comorbidities": COMORBIDITIES}
AT_DISCHARGE = ("night_discharge", "weekend_discharge")
_NIGHT_BEGINS, _NIGHT_ENDS = 18, 6


def categorise(feature: str, texts: "pd.Series[str]") -> "pd.Series[str]":
    """Missing where no category lists a part of the text."""
    categories = _TABLE["features"][feature].items()
    found = {
        text: next((name for name, parts in categories if any(p in text for p in parts)), None)
        for text in texts.dropna().str.lower().unique()
    }
    return texts.str.lower().map(found).astype("str")


def admission_types(elective: "pd.Series[bool]") -> "pd.Series[str]":
    return elective.map({True: "elective", False: "unplanned"})


def is_night(clock: "pd.Series[pd.Timestamp]") -> "pd.Series[Any]":
    return ((clock.dt.hour >= _NIGHT_BEGINS) | (clock.dt.hour < _NIGHT_ENDS)).where(clock.notna())


def hours_since(start: Any, stays: pd.DataFrame) -> "pd.Series[float]":
    """Some hospital admissions are registered after the ICU's, which then counts as the start."""
    since = stays["intime"].where(stays["intime"] < start, start)
    return pd.to_timedelta(stays["window_end"] - since).dt.total_seconds() / HOUR


def recorders(database: Database) -> dict[str, Recorder]:
    """Of the features that a database can know: its own, and those that its stays' columns tell."""
    columns = set(database.stays.columns)
    found: dict[str, Recorder] = {"icu_hours": lambda stays: hours_since(stays["intime"], stays)}
    if "hospital_admission" in columns:
        found["hospital_hours"] = lambda stays: hours_since(stays["hospital_admission"], stays)
    if "elective" in columns:
        found["admission_type"] = lambda stays: admission_types(stays["elective"])
    if "admission_source" in columns:
        found["admission_source"] = _own_admission_source
    if "admission_id" in columns:
        keys = ["timeline", "admission_id"]
        found["earlier_icu_stays_this_admission"] = lambda stays: stays.groupby(keys).cumcount()
    # Only a timeline that spans a patient's admissions has dates.
    if database.timeline == "patient":
        found["earlier_icu_stays"] = lambda stays: stays.groupby("timeline").cumcount()
        found["night_discharge"] = lambda stays: is_night(_discharge_clock(stays))
        found["weekend_discharge"] = lambda stays: _discharge_clock(stays).dt.day_of_week >= 5
        if "admission_id" in columns:
            past = database.past or _past_of_stays(database)
            found["earlier_admissions"] = partial(_earlier_admissions, past.admissions)
            if database.past or database.diagnoses is not None:
                found |= dict.fromkeys(COMORBIDITIES, partial(_comorbidities, past))
    return {name: own for name, own in (found | dict(database.history)).items() if own}


def _own_admission_source(stays: pd.DataFrame) -> "pd.Series[str]":
    """A user's own column, as a score needs it."""
    categories = FEATURES["admission_source"].categories
    sources = stays["admission_source"].astype("str").str.lower()
    for text in sources[sources.notna() & ~sources.isin(categories)]:
        raise UserError(f"Recode {text!r} to one of: {', '.join(categories)}.")
    return sources


def _discharge_clock(stays: pd.DataFrame) -> "pd.Series[pd.Timestamp]":
    return stays["outtime"] + stays.get("utc_offset", pd.Timedelta(0))


def _past_of_stays(database: Database) -> Past:
    """Of a source that shows only the admissions with an ICU stay."""
    stays, keys = database.stays, ["patient_id", "admission_id"]

    def admissions() -> pd.DataFrame:
        ends = stays.filter(["outtime", "hospital_discharge"]).max(axis="columns")
        return stays.assign(ended=ends).groupby(keys, as_index=False)[["ended"]].max()

    def diagnoses() -> pd.DataFrame:
        return pd.DataFrame(database.diagnoses).merge(stays[[*keys, "stay_id"]])[[*keys, "code"]]

    return Past(admissions, diagnoses)


def _earlier(admissions: pd.DataFrame, stays: pd.DataFrame) -> pd.DataFrame:
    """Each stay_id with each other admission of its patient that had ended when it began."""
    own = stays[["stay_id", "patient_id", "intime"]].assign(current=stays["admission_id"])
    pairs = own.merge(admissions, on="patient_id")
    return pairs[(pairs["ended"] <= pairs["intime"]) & (pairs["admission_id"] != pairs["current"])]


def _earlier_admissions(
    admissions: Callable[[], pd.DataFrame], stays: pd.DataFrame
) -> "pd.Series[int]":
    return stays["stay_id"].map(_earlier(admissions(), stays)["stay_id"].value_counts()).fillna(0)


def _comorbidities(past: Past, stays: pd.DataFrame) -> pd.DataFrame:
    pairs = _earlier(past.admissions(), stays)[["stay_id", "patient_id", "admission_id"]]
    diagnoses = pairs.merge(past.diagnoses()).dropna()
    diagnoses["code"] = diagnoses["code"].astype("category")
    flags = pd.DataFrame(index=stays.index)
    for name, condition in _CONDITIONS.items():
        codes = Codes(icd9=condition["icd9"].split(), icd10=condition["icd10"].split())
        flags[name] = stays["stay_id"].isin(stays_with(codes, diagnoses))
    index = sum(
        int(condition["weight"]) * (flags[name] > flags.get(condition.get("unless"), False))
        for name, condition in _CONDITIONS.items()
    )
    return flags.assign(charlson=index)
