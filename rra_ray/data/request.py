"""What the user asked of `prepare`, and how a long step tells its caller where it is."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, NonNegativeInt, model_validator

from rra_ray.config.base import Names
from rra_ray.config.cohort import AnyCase, ChannelNames, LabelChoice, WindowHours
from rra_ray.config.frame import Frame, table_of
from rra_ray.config.split import SplitChoice
from rra_ray.data.schema import StaticFeature
from rra_ray.data.sources.registry import SOURCES
from rra_ray.errors import nearest

Progress = Callable[[str, int, int], None]
"""Called with the name of a step, the amount done and the whole amount."""


def silent(step: str, done: int, total: int) -> None:
    """Report to nobody."""


class Request(SplitChoice, LabelChoice):
    source: Annotated[str, AnyCase]
    path: Path | None = None
    mapping: dict[str, Any] | None = None
    """In place of a path to one."""
    cohort: str | None = None
    channels: ChannelNames | None = None
    static: ChannelNames | None = None
    scores: ChannelNames | None = None
    hours: WindowHours | None = None
    extra: Annotated[str | Frame, table_of("extra")] | None = None
    covariates: Names = ()
    extra_columns: dict[str, StaticFeature | None] = Field(default_factory=dict)
    """Those that `extra` turned out to have, each with its feature if it is a covariate."""
    stays: Annotated[int, Field(ge=1, le=50_000_000)] | None = None
    seed: NonNegativeInt | None = None
    progress: Progress = silent

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (source := SOURCES.get(self.source)):
            raise ValueError(f"there is no source {self.source!r}. {nearest(self.source, SOURCES)}")
        for option, given in self:
            takers = [name for name, other in SOURCES.items() if option in other.options]
            # A source without cohorts gives every stay anyway.
            if takers and self.source not in takers and given not in (None, "all"):
                raise ValueError(f"{option} applies to {', '.join(takers)}, not {self.source}.")
        if source.path and self.path is None and self.mapping is None:
            raise ValueError(f"{self.source} needs a PATH: {source.path}.")
        if self.covariates and self.extra is None:
            raise ValueError("covariates are columns of the --extra file, and none is given.")
        return self
