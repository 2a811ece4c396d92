"""Which stays a dataset holds, and what their label means."""

import re
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    ValidationInfo,
    field_validator,
    model_validator,
)

from rra_ray.config.base import Names, Settings
from rra_ray.config.concept import MAX_NEW_CHANNELS, Concept
from rra_ray.config.frame import Frame, table_of
from rra_ray.config.split import SplitChoice

MAX_DAYS = 3650
READMISSION_KEYS = (
    *("horizon_days", "clock", "count_death"),
    *("exclude_elective_returns", "exclude_procedure_returns"),
)
WindowHours = Annotated[int, Field(ge=1, le=720)]


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _split(names: Any) -> Any:
    return names.split(",") if isinstance(names, str) else names


def _one_line(text: Any) -> Any:
    return " ".join(text.split()) if isinstance(text, str) else text


AnyCase = BeforeValidator(_lower)
ChannelNames = Annotated[tuple[Annotated[str, AnyCase], ...], BeforeValidator(_split)]


class Codes(Settings):
    """Beginnings of codes, such as `401`, and ranges of them, such as `630-679`."""

    icd9: tuple[str, ...] = ()
    icd10: tuple[str, ...] = ()

    @field_validator("icd9", "icd10", mode="before")
    @classmethod
    def _normalise(cls, codes: Any, info: ValidationInfo) -> list[str]:
        normalised = []
        for code in codes if isinstance(codes, list | tuple) else [codes] if codes else []:
            # Papers write the codes that begin 428 as 428.x.
            ends = [
                re.sub(r"(?<=[\d.])[X*%]+$", "", end.strip())
                for end in re.split("[-\u2013]", str(code).upper())
            ]
            short = any(re.fullmatch(r"\d\d?(\..*)?", end) for end in ends)
            if short and info.field_name == "icd9":
                raise ValueError(
                    f"{code} may have lost leading zeros; write three digits, as in 038 or 380-389."
                )
            ends = [end.replace(".", "") for end in ends]
            text = "-".join(ends)
            if not re.fullmatch(r"([A-Z]|[A-Z]?\d[A-Z\d]*)(-[A-Z]?\d[A-Z\d]*)?", text):
                raise ValueError(f"{code!r} is not a code such as 4019 or a range such as 630-679.")
            if ends[0][: len(ends[-1])] > ends[-1]:
                raise ValueError(f"the range {code} runs backwards; write both ends in full.")
            normalised.append(text)
        return normalised

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.icd9 or self.icd10):
            raise ValueError("list some icd9 or icd10 codes.")
        # A code under the wrong version would silently match no stay.
        for version, start in (("icd9", r"[\dEV]"), ("icd10", "[A-Z]")):
            for code in getattr(self, version):
                if not re.match(start, code):
                    raise ValueError(f"{code} is not an {version} code.")
        return self


class LabelChoice(Settings):
    labels: Annotated[str | Frame, table_of("labels")] | None = None
    """A file of stay_id and label, which replaces the source's own label."""
    label_meaning: Annotated[str, BeforeValidator(_one_line), Field(max_length=200)] | None = None


class Cohort(SplitChoice, LabelChoice):
    diagnoses: Codes | None = None
    exclude_diagnoses: Codes | None = None
    min_age: NonNegativeFloat | None = None
    max_age: NonNegativeFloat | None = None
    min_stay_hours: NonNegativeFloat | None = None
    max_stay_hours: NonNegativeFloat | None = None
    outlast_window: bool = False
    first_stay_only: bool = False
    exclude_hospice: bool = False
    exclude_unmeasured: bool = False
    dbsource: Names | None = None
    anchor_year_group: Names | None = None
    merge_stays: bool | None = None
    """Unset, a break of up to an hour is a move; true makes it a day in MIMIC-IV, false none."""

    outcome: Annotated[Literal["readmission", "mortality"], AnyCase] = "readmission"
    horizon_days: Annotated[int, Field(ge=1, le=MAX_DAYS)] | Literal["hospital_stay"] = 30
    clock: Annotated[Literal["icu_discharge", "hospital_discharge"], AnyCase] = "icu_discharge"
    count_death: bool = True
    exclude_elective_returns: bool = False
    exclude_procedure_returns: bool = False

    window_hours: WindowHours = 48
    window: Annotated[Literal["last", "first"], AnyCase] = "last"
    channels: ChannelNames | None = None
    static: ChannelNames | None = None
    """Features of a stay's history, and scores, that join the source's static features."""
    scores: ChannelNames | None = None
    new_channels: dict[str, Concept] = Field(default_factory=dict, max_length=MAX_NEW_CHANNELS)

    @field_validator("horizon_days", mode="wrap")
    @classmethod
    def _read_horizon(cls, days: Any, read: Callable[[Any], Any]) -> Any:
        try:
            return read(_lower(days))
        except ValueError:
            raise ValueError(
                f"{days!r} is neither `hospital_stay` nor a whole number from 1 to {MAX_DAYS}."
            ) from None

    @model_validator(mode="after")
    def _check(self) -> Self:
        for quantity in ("age", "stay_hours"):
            low, high = getattr(self, f"min_{quantity}"), getattr(self, f"max_{quantity}")
            if low is not None and high is not None and low > high:
                raise ValueError(f"min_{quantity} is {low:g}, above max_{quantity}, {high:g}.")
        return self
