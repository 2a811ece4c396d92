"""The options of `prepare` that are given beside a cohort."""

from typing import Annotated

from pydantic import Field, NonNegativeInt

from rra_ray.config.base import Names, Settings

SOURCES = ("physionet2012", "simulated")

WindowHours = Annotated[int, Field(ge=1, le=720)]


class PrepareOptions(Settings):
    channels: Names | None = None
    hours: WindowHours | None = None
    stays: Annotated[int, Field(ge=1, le=50_000_000)] | None = None
    seed: NonNegativeInt | None = None
