"""Which parts of a dataset a model sees."""

from typing import Self

from pydantic import PositiveInt, model_validator

from rra_ray.config.base import Names, Settings


class InputSettings(Settings):
    chart: bool = True
    masks: bool = False
    demographics: bool = True
    codes: bool = False
    channels: Names | None = None
    drop: Names = ()
    first_hours: PositiveInt | None = None
    last_hours: PositiveInt | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.first_hours and self.last_hours:
            raise ValueError("set first_hours or last_hours, not both.")
        if not (self.chart or self.masks or self.demographics or self.codes):
            raise ValueError("chart, masks, demographics and codes are all off; turn one on.")
        return self
