"""Which stays a dataset holds, and what their label means."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeFloat, field_validator, model_validator

from rra_ray.config.base import Names, Settings

WindowHours = Annotated[int, Field(ge=1, le=720)]


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


AnyCase = BeforeValidator(_lower)


class Codes(Settings):
    """Beginnings of codes, such as `401`, and ranges of them, such as `630-679`."""

    icd9: tuple[str, ...] = ()
    icd10: tuple[str, ...] = ()

    @field_validator("icd9", "icd10", mode="before")
    @classmethod
    def _normalise(cls, codes: Any) -> list[str]:
        normalised = []
        for code in codes if isinstance(codes, list | tuple) else [codes]:
            if isinstance(code, float):
                raise ValueError(
                    f"{code} was read as a number, which drops final zeros; "
                    "put it in quotes or leave out the dot."
                )
            text = re.sub(r"[.\s]", "", str(code)).upper().replace("\u2013", "-")
            ends = text.split("-")
            if not re.fullmatch(r"([A-Z]|[A-Z]?\d[A-Z\d]*)(-[A-Z]?\d[A-Z\d]*)?", text):
                raise ValueError(f"{code!r} is not a code such as 4019 or a range such as 630-679.")
            if ends[0][: len(ends[-1])] > ends[-1]:
                raise ValueError(f"the range {code} runs backwards.")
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


class Cohort(Settings):
    diagnoses: Codes | None = None
    exclude_diagnoses: Codes | None = None
    min_age: NonNegativeFloat | None = None
    max_age: NonNegativeFloat | None = None
    min_stay_hours: NonNegativeFloat | None = None
    max_stay_hours: NonNegativeFloat | None = None
    first_stay_only: bool = False
    exclude_hospice: bool = False
    exclude_unmeasured: bool = False
    dbsource: Names | None = None
    anchor_year_group: Names | None = None
    merge_stays: bool = True

    horizon_days: Annotated[int, Field(ge=1, le=3650)] | Literal["hospital_stay"] = 30
    clock: Annotated[Literal["icu_discharge", "hospital_discharge"], AnyCase] = "icu_discharge"
    count_death: bool = True
    exclude_elective_returns: bool = False

    window_hours: WindowHours = 48
    window: Annotated[Literal["last", "first"], AnyCase] = "last"
    channels: Names | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        for quantity in ("age", "stay_hours"):
            low, high = getattr(self, f"min_{quantity}"), getattr(self, f"max_{quantity}")
            if low is not None and high is not None and low > high:
                raise ValueError(f"min_{quantity} is {low:g}, above max_{quantity}, {high:g}.")
        return self
