"""The options of `prepare`, and which source takes which."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, model_validator

from rra_ray.config.base import Names, Settings
from rra_ray.config.cohort import ChannelNames, WindowHours

Source = Literal["mimic3", "mimic4", "eicu", "physionet2012", "table", "simulated"]

_WITH_COHORTS = ("mimic3", "mimic4", "eicu", "table")
_EVERY_STAY = ("cohort", "all")
"""What a source without cohorts gives anyway."""
_TAKEN_BY = {
    "path": (*_WITH_COHORTS, "physionet2012"),
    "cohort": _WITH_COHORTS,
    "stays": ("simulated",),
    "seed": ("simulated",),
}


class PrepareOptions(Settings):
    source: Source
    path: str | None = None
    cohort: str | None = None
    channels: ChannelNames | None = None
    hours: WindowHours | None = None
    extra: str | None = None
    covariates: Names = ()
    stays: Annotated[int, Field(ge=1, le=50_000_000)] | None = None
    seed: NonNegativeInt | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        for option, sources in _TAKEN_BY.items():
            given = getattr(self, option)
            if given is not None and self.source not in sources and (option, given) != _EVERY_STAY:
                raise ValueError(f"{option} applies to {', '.join(sources)}, not {self.source}.")
        if self.source in _WITH_COHORTS and self.path is None:
            needed = "its mapping file" if self.source == "table" else "the folder of its tables"
            raise ValueError(f"{self.source} needs a PATH: {needed}.")
        if self.covariates and self.extra is None:
            raise ValueError("covariates are columns of the --extra file, and none is given.")
        return self
