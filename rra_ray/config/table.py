"""The mapping from a hospital's own export to stays, measurements and diagnoses."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Annotated, Any, Literal, Self
from zoneinfo import available_timezones

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from rra_ray.config.base import Names, Settings
from rra_ray.config.cohort import AnyCase
from rra_ray.config.concept import MAX_NEW_CHANNELS, NewChannel
from rra_ray.config.frame import Frame, table_of

EXCEL = "excel"
MINUTES_IN = {"minutes": 1, "hours": 60}
OFFSET_ROLES = ("outtime", "death_time", "hospital_admission", "hospital_discharge")
"""The times of a stay that may be given as a number since its `intime`."""
SAMPLE_TIME = datetime(2023, 11, 22, 19, 10, tzinfo=UTC)


def _time_format(layout: str) -> str:
    """One that loses a part of a time would misread every cell in silence."""
    if layout.strip().lower() == EXCEL:
        return EXCEL
    with suppress(ValueError, re.error):
        read = datetime.strptime(f"{SAMPLE_TIME:{layout}}", layout).replace(tzinfo=UTC)
        day = SAMPLE_TIME.replace(hour=0, minute=0)
        if read in (SAMPLE_TIME, day) and not re.search("%Z|%z.", layout):
            return layout
    raise ValueError(
        f"{layout!r} is neither `excel` nor a format such as '%d-%b-%y %H.%M.%S'. It needs a year, "
        "a month and a day, %p beside %I, and any zone as a final %z."
    )


def _listed(value: Any) -> Any:
    if value == []:
        raise ValueError("the list is empty.")
    return value if isinstance(value, list | tuple) else [value]


def _as_cell(value: Any) -> Any:
    return "" if value is None else str(value).lower() if isinstance(value, bool) else value


def _distinct(replacements: dict[str, Any]) -> dict[str, Any]:
    first: dict[str, str] = {}
    for text, value in replacements.items():
        if replacements[other := first.setdefault(text.strip().lower(), text)] != value:
            raise ValueError(f"{other!r} and {text!r} match the same cells; keep one.")
    return replacements


_OneOrMore = BeforeValidator(_listed)
_TimeUnit = Annotated[Literal["hours", "minutes"], AnyCase]
_Recoding = Annotated[
    dict[str, Annotated[str, BeforeValidator(_as_cell)]], AfterValidator(_distinct)
]


class Spelling(Settings):
    """Needed only where the files themselves leave a doubt."""

    decimal: Annotated[Literal["point", "comma"], AnyCase] | None = None
    dates: Annotated[Literal["day_first", "month_first", "year_first"], AnyCase] | None = None
    format: Annotated[tuple[Annotated[str, AfterValidator(_time_format)], ...], _OneOrMore] = ()
    timezone: str | None = None

    @field_validator("timezone")
    @classmethod
    def _check_timezone(cls, name: str | None) -> str | None:
        if name is None:
            return None
        zones = {zone.lower(): zone for zone in available_timezones()}
        if name.lower() not in zones:
            raise ValueError(f"{name!r} is not a time zone such as Europe/Berlin or UTC.")
        return zones[name.lower()]


class StaysTable(Settings):
    file: Annotated[str | Frame, table_of("stays")]
    stay_id: str
    patient_id: str
    intime: str | None = None
    outtime: str | None = None
    time_unit: _TimeUnit | None = None
    label: str | None = None
    age: str | None = None
    birth_date: str | None = None
    sex: str | None = None
    insurance: str | None = None
    ethnicity: str | None = None
    admission_id: str | None = None
    hospital_admission: str | None = None
    hospital_discharge: str | None = None
    death_time: str | None = None
    death_date: str | None = None
    died_in_hospital: str | None = None
    elective: str | None = None
    from_procedure: str | None = None
    hospice: str | None = None
    hospital: str | None = None
    covariates: Names = ()
    subgroups: Names = ()
    recode: dict[str, _Recoding] = Field(default_factory=dict)

    @property
    def roles(self) -> dict[str, str]:
        """The column that is mapped to each role."""
        return self.model_dump(
            exclude={"file", "time_unit", "covariates", "subgroups", "recode"}, exclude_none=True
        )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.age and self.birth_date:
            raise ValueError("map age or birth_date, not both.")
        for role in self.roles:
            is_clock = role in OFFSET_ROLES and not self.time_unit
            if (is_clock or role.endswith("_date")) and not self.intime:
                remedy = ", or give time_unit if it counts from admission" * is_clock
                raise ValueError(f"{role} needs intime. Map that{remedy}.")
            if role in (*OFFSET_ROLES, "death_date") and not self.outtime:
                raise ValueError(f"{role} needs outtime; map that too.")
        for column in self.recode.keys() - {
            *self.roles.values(),
            *self.covariates,
            *self.subgroups,
        }:
            raise ValueError(f"recode names the column {column!r}, which is not mapped.")
        return self


class Measure(Settings):
    """One variable of a long table, or one column of a wide one."""

    name: str
    unit: str | None = None
    scale: Annotated[float, Field(gt=0)] = 1
    values: Annotated[dict[str, float], AfterValidator(_distinct)] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str | int | float) else value


class MeasurementsTable(Settings):
    file: Annotated[str | Frame, table_of("measurements")]
    stay_id: str | None = None
    patient_id: str | None = None
    time: str
    reported: str | None = None
    time_unit: _TimeUnit | None = None
    variable: str | None = None
    value: str | None = None
    unit: str | None = None
    drop_text_values: bool = False
    channels: dict[str, Annotated[tuple[Measure, ...], _OneOrMore]] = Field(min_length=1)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.stay_id or self.patient_id):
            raise ValueError("map stay_id or patient_id.")
        if self.time_unit and self.patient_id:
            raise ValueError(f"{self.time_unit} count from one stay's start, so map stay_id alone.")
        if bool(self.variable) != bool(self.value) or (self.unit and not self.variable):
            raise ValueError(
                "map variable and value (and perhaps unit) for a table with one reading a row, "
                "or none of them for a table with one column a channel."
            )
        return self


class DiagnosesTable(Settings):
    file: Annotated[str | Frame, table_of("diagnoses")]
    stay_id: str | None = None
    admission_id: str | None = None
    code: str
    version: str
    """9, 10, or the column that says which."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.stay_id) == bool(self.admission_id):
            raise ValueError("map one of stay_id and admission_id.")
        return self


class TableMapping(Spelling):
    labels: Annotated[Literal["supplied", "derived", "none"], AnyCase]
    made_up: bool = False
    label_meaning: str | None = None
    follow_up_ends: date | Literal["never"] | None = None
    transfer_minutes: Annotated[int, Field(ge=0, le=10_080)] | Literal["never"] = 60
    stays: StaysTable
    measurements: Annotated[tuple[MeasurementsTable, ...], _OneOrMore] = ()
    diagnoses: DiagnosesTable | None = None
    new_channels: dict[str, NewChannel] = Field(default_factory=dict, max_length=MAX_NEW_CHANNELS)

    @field_validator("follow_up_ends", mode="before")
    @classmethod
    def _read_day(cls, day: Any) -> date | Literal["never"]:
        try:
            return "never" if str(day).lower() == "never" else date.fromisoformat(str(day))
        except ValueError:
            raise ValueError(f"{day!r} is neither `never` nor a day like 2024-12-31.") from None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.labels == "supplied" and not (self.stays.label and self.label_meaning):
            raise ValueError(
                "supplied labels need stays.label, their column, and label_meaning, "
                "what a 1 means in a few words."
            )
        if self.labels == "derived" and not (self.stays.intime and self.stays.outtime):
            raise ValueError("derived labels need stays.intime and stays.outtime.")
        if not (self.stays.intime or all(table.time_unit for table in self.measurements)):
            raise ValueError(
                "without stays.intime, each table of measurements needs `time_unit: hours` or "
                "`minutes`, and times that count from admission."
            )
        if self.labels == "derived" and self.stays.label:
            raise ValueError("labels are derived, so stays.label would be ignored; remove one.")
        if self.labels == "derived" and self.follow_up_ends is None:
            raise ValueError(
                "derived labels need follow_up_ends: the last day on which the export would show a "
                "return or a death, such as 2024-12-31, or `never` if all were followed fully."
            )
        if self.labels == "derived" and self.label_meaning:
            raise ValueError("labels are derived, so label_meaning would be ignored; remove it.")
        if self.labels == "derived" and self.transfer_minutes == "never":
            raise ValueError("derived labels need transfers joined, or each would be a return.")
        if self.diagnoses and self.diagnoses.admission_id and not self.stays.admission_id:
            raise ValueError("diagnoses are by admission_id, so map stays.admission_id too.")
        return self
