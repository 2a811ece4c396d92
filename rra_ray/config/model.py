"""The shape of a model."""

from typing import Literal

from pydantic import Field, PositiveInt

from rra_ray.config.base import Settings

FusionName = Literal["concat", "saf", "cgrn", "cgrn_sa", "dsaf"]


class ModelSettings(Settings):
    fusion: FusionName = "dsaf"
    width: PositiveInt = Field(32, le=4096)
    heads: PositiveInt = Field(4, le=256)
    layers: PositiveInt = Field(2, le=256)
    feed_forward: PositiveInt | None = None
    """Hidden units in an encoder layer; twice the width if unset."""
    head_width: PositiveInt | None = None
    """Hidden units in the output head; twice the width if unset."""
    dropout: float = Field(0.0, ge=0, lt=1)
    per_channel: bool = False
    """Give each channel its own temporal encoder weights."""
