"""ICU stays, hospital stays and patients, from the events that mark them in a MEDS dataset."""

import re
from functools import cached_property

import numpy as np
import pandas as pd

from rra_ray.config.meds import MedsCodes
from rra_ray.data import demographics
from rra_ray.data.cohort.codes import versioned
from rra_ray.data.sources.meds_shards import matches
from rra_ray.data.sources.mimic import died_in_hospital, with_untimed_deaths
from rra_ray.errors import UserError

_KEYS = ["patient_id", "admission_id"]


class Records:
    """A column is given only where the dataset has its codes, so that no cohort runs blind."""

    def __init__(self, events: pd.DataFrame, codes: MedsCodes, is_mimic: bool) -> None:
        self._codes, self._is_mimic = codes, is_mimic
        self._events = {role: events[matches(events["code"], own)] for role, own in codes}
        deaths = self._events["death"]
        # MEDS writes a date as its midnight.
        self._deaths = pd.DataFrame(
            {
                name: own.groupby("patient_id")["time"].min().astype("datetime64[s]")
                for name, own in (
                    ("death_time", deaths[~deaths["midnight"]]),
                    ("death_date", deaths[deaths["midnight"]]),
                )
            }
        ).reindex(deaths["patient_id"].unique())

    def has(self, *roles: str) -> bool:
        return self._is_mimic or any(len(self._events[role]) for role in roles)

    def stays(self) -> pd.DataFrame:
        stays = self._spans("icu", "stay_id", "intime", "outtime")
        stays["unit"] = stays["code"].str.extract("//(.*)")[0]
        stays = stays[["stay_id", "patient_id", "admission_id", "intime", "outtime", "unit"]]
        admissions = self._admissions
        own = _admission_ids(stays.assign(time=stays["intime"]), admissions)
        stays = stays.assign(admission_id=own.fillna("of " + stays["stay_id"]))
        deaths = self._deaths.reindex(stays["patient_id"]).set_axis(stays.index)
        marked = admissions.groupby("patient_id")["death_time"].min().reindex(stays["patient_id"])
        deaths["death_time"] = deaths["death_time"].fillna(marked.set_axis(stays.index))
        stays = stays.join(deaths).merge(admissions.drop(columns="death_time"), "left", _KEYS)
        stays[["elective", "hospice"]] = stays[["elective", "hospice"]].eq(True)
        if not self._is_mimic:
            # A date alone, on the day of leaving the ICU, may be that of a death there.
            on_leaving = (stays["outtime"] - stays["death_date"]).dt.days == 0
            stays["death_time"] = stays["death_time"].fillna(stays["outtime"].where(on_leaving))
        stays["died_in_hospital"] = died_in_hospital(stays)
        if not self.has("died_in_hospital"):
            stays["died_in_hospital"] |= stays["death_date"] <= stays["hospital_discharge"]
        # A death without any date may or may not fall within the horizon.
        dated = stays[["death_time", "death_date"]].notna().any(axis=1)
        stays["outcome_known"] = dated | ~stays["patient_id"].isin(self._deaths.index)
        gives = {
            "unit": stays["unit"].notna().any(),
            "admission_id": own.notna().any(),
            "died_in_hospital": self.has("hospital_discharge") and self._knows_deaths(),
            **dict.fromkeys(["death_time", "death_date"], self._knows_deaths()),
            **{
                role: self.has(role)
                for role in ("hospital_admission", "hospital_discharge", "elective", "hospice")
            },
        }
        return stays.drop(columns=[name for name, given in gives.items() if not given])

    def admission_ends(self) -> pd.DataFrame:
        ends = self._admissions.rename(columns={"hospital_discharge": "ended"})
        return ends[[*_KEYS, "ended"]]

    def diagnoses(self, stays: pd.DataFrame) -> pd.DataFrame | None:
        if not (self.has("icd9", "icd10") and "admission_id" in stays):
            return None
        return self.admission_codes().merge(stays[[*_KEYS, "stay_id"]])[["stay_id", "code"]]

    def admission_codes(self) -> pd.DataFrame:
        found = []
        for role in ("icd9", "icd10"):
            events = self._events[role]
            starts = "|".join(re.escape(code.split("*")[0]) for code in getattr(self._codes, role))
            bare = events["code"].str.replace(f"(?i)^({starts})", "", regex=True)
            found.append(events.assign(code=versioned(bare, role.removeprefix("icd"))))
        codes = pd.concat(found, ignore_index=True)
        codes["admission_id"] = _admission_ids(codes, self._admissions)
        return codes[[*_KEYS, "code"]]

    def ages(self, moments: pd.DataFrame) -> "pd.Series[float]":
        """Here and below, `moments` have a patient_id and a time."""
        births = self._events["birth"].groupby("patient_id")["time"].min()
        born = births.reindex(moments["patient_id"]).set_axis(moments.index)
        return demographics.age_at(moments["time"], born.where(born <= moments["time"]))

    def sexes(self, moments: pd.DataFrame) -> "pd.Series[str]":
        events = pd.concat(
            [self._events["female"].assign(sex="F"), self._events["male"].assign(sex="M")]
        )
        # Two sexes at one time leave it unknown.
        rivals = events.groupby(["patient_id", "time"], dropna=False)["sex"].transform("nunique")
        events = events[rivals == 1].fillna({"time": pd.Timestamp("0001-01-01")})
        return _latest(moments, events[["patient_id", "time", "sex"]])["sex"]

    def last_admissions(self, moments: pd.DataFrame) -> pd.DataFrame:
        """The insurance and ethnicity of the latest hospital admission."""
        events = self._events["hospital_admission"].sort_values(["insurance", "ethnicity"])
        return _groups(_latest(moments, events)[["insurance", "ethnicity"]].fillna(""))

    def died_by(self, moments: pd.DataFrame) -> "pd.Series[bool]":
        """A date alone does not tell whether a death came before a time of that day."""
        deaths = self._deaths.reindex(moments["patient_id"]).set_axis(moments.index)
        day_over = deaths["death_date"] + np.timedelta64(1, "D")
        return deaths["death_time"].fillna(day_over) <= moments["time"]

    def _knows_deaths(self) -> bool:
        return self.has("death", "died_in_hospital")

    @cached_property
    def _admissions(self) -> pd.DataFrame:
        times = ["hospital_admission", "hospital_discharge"]
        spans = self._spans("hospital", "admission_id", *times)
        admitted, discharged = (spans[name] for name in times)
        death = self._deaths["death_time"].reindex(spans["patient_id"]).set_axis(spans.index)
        expired = matches(spans["end_code"], self._codes.died_in_hospital)
        # MIMIC times only the deaths in hospital, and these may follow the discharge by hours.
        vague = self._is_mimic | (discharged == discharged.dt.normalize())
        until = discharged.mask(vague, discharged.dt.normalize() + np.timedelta64(86_399, "s"))
        admissions = spans[[*_KEYS, *times]].assign(
            **_groups(spans[["insurance", "ethnicity"]].fillna("")),
            elective=matches(spans["code"], self._codes.elective),
            hospice=matches(spans["end_code"], self._codes.hospice),
            expired=expired.astype(float),
            death_time=death.where((death >= admitted) & (expired | (death <= until))),
        )
        return with_untimed_deaths(admissions)

    def _spans(self, place: str, key: str, start: str, end: str) -> pd.DataFrame:
        """Each admission with its discharge: that of its id, or without one the next event."""
        starts, ends = (self._events[f"{place}_{side}"] for side in ("admission", "discharge"))
        both = pd.concat([ends.assign(opens=False), starts.assign(opens=True)], ignore_index=True)
        both = both.sort_values(["patient_id", "time", "opens", key, "code"])
        both = both.drop_duplicates(["patient_id", "time", "opens", key])
        stamps = both["time"].dt.strftime("%Y-%m-%dT%H:%M:%S").astype("str").fillna("untimed")
        named = both[key].mask(both[key] == "", both["patient_id"] + "@" + stamps)
        timed = both[both["time"].notna()]
        before = named.where(both["opens"])[timed.index].groupby(timed["patient_id"]).shift()
        both[key] = named.where(both["opens"] | (both[key] != ""), before)
        both = both.dropna(subset=key).sort_values("time", kind="stable")
        both = both[both["time"].notna() | ~both.duplicated([key, "opens"])]
        torn = both.groupby(key)["patient_id"].transform("nunique") > 1
        for name in both[key][both.duplicated([key, "opens"]) | torn]:
            raise UserError(
                f"The {key} {name} has {place}_admission or {place}_discharge events at rival "
                "times or of several subjects, and it needs one of each."
            )
        both["time"] = both["time"].astype("datetime64[s]")
        closing = both[~both["opens"]][[key, "time", "code"]]
        closing = closing.rename(columns={"time": end, "code": "end_code"})
        return both[both["opens"]].rename(columns={"time": start}).merge(closing, "left", key)


def _groups(texts: pd.DataFrame) -> pd.DataFrame:
    return texts.assign(
        insurance=texts["insurance"].map(demographics.insurance_group),
        ethnicity=texts["ethnicity"].map(demographics.ethnic_group),
    )


def _admission_ids(events: pd.DataFrame, admissions: pd.DataFrame) -> "pd.Series[str]":
    """Each event's own, or else that of the hospital stay that holds its time."""
    last = _latest(events, admissions.rename(columns={"hospital_admission": "time"}))
    held = last["admission_id"].mask(last["hospital_discharge"] < events["time"])
    return events["admission_id"].mask(events["admission_id"] == "", held)


def _latest(moments: pd.DataFrame, events: pd.DataFrame) -> pd.DataFrame:
    """For each of `moments`, its patient's last event at or before it."""
    types = {"patient_id": "str", "time": "datetime64[us]"}
    left, right = (
        frame.dropna(subset="time").astype(types).sort_values("time", kind="stable")
        for frame in (moments[list(types)], events)
    )
    found = pd.merge_asof(left, right, on="time", by="patient_id")
    return found.set_axis(left.index).reindex(moments.index)
