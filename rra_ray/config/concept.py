"""What a channel means, and where the databases chart it."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveFloat, model_validator

from rra_ray.config.base import Names, Settings

MAX_NEW_CHANNELS = 500
MAX_NUMBER = 1e15
"""Models square their inputs as 32-bit floats."""

_Number = Annotated[float, Field(ge=-MAX_NUMBER, le=MAX_NUMBER)]


class NewChannel(Settings):
    unit: str = ""
    normal: float
    low: _Number
    high: _Number
    discrete: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.low <= self.normal <= self.high:
            raise ValueError("normal must lie between low and high.")
        whole = all(value.is_integer() for value in (self.low, self.normal, self.high))
        if self.discrete and not (whole and self.high - self.low <= 100):
            raise ValueError("a discrete channel takes whole numbers, at most 100 apart.")
        return self


class OtherUnit(Settings):
    """A unit that the size of a reading gives away: (reading - zero) / per is in the right one."""

    above: float = -MAX_NUMBER
    up_to: float = MAX_NUMBER
    zero: float = 0
    per: PositiveFloat


class Entry(Settings):
    """Items of one table that are read alike. docs/channels.md explains each key."""

    items: Annotated[Names, Field(min_length=1)]
    scale: float = 1
    scale_by_unit: dict[str, float] = Field(default_factory=dict)
    values: dict[str, float] = Field(default_factory=dict)
    means: float | Literal["unknown"] | None = None
    lasts: Annotated[float, Field(gt=0, le=720)] | None = None
    repeats: bool = False

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"items": value} if isinstance(value, str | int) else value


Entries = Annotated[
    tuple[Entry, ...],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
    Field(min_length=1),
]


class Concept(NewChannel):
    hourly: Literal["mean", "sum", "state"] = "mean"
    mimic: dict[str, Entries] = Field(default_factory=dict)
    eicu: dict[str, Entries] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check_entries(self) -> Self:
        tables = [*self.mimic.values(), *self.eicu.values()]
        if self.hourly != "state" and any(
            entry.lasts or entry.means == "unknown" for entries in tables for entry in entries
        ):
            raise ValueError("`lasts` and `means: unknown` need `hourly: state`.")
        return self


class BuiltInConcept(Concept):
    sets: Names = ()
    excluding: tuple[float, ...] = ()
    other_unit: OtherUnit | None = None
    unless: str | None = None
