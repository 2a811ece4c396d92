"""The columns of a dataset that a model can read."""

from pydantic import PositiveInt

from rra_ray.config.base import Settings


class Channel(Settings):
    name: str
    unit: str = ""
    normal: float
    """Stands in for a channel that a stay never had measured."""
    levels: tuple[float, ...] = ()
    """The values of a discrete channel, ascending; empty for a continuous one."""


class StaticFeature(Settings):
    name: str
    categories: tuple[str, ...] = ()
    """The values of a text column; empty for a number."""


class Schema(Settings):
    hours: PositiveInt
    static: tuple[StaticFeature, ...]
    channels: tuple[Channel, ...]
    codes: tuple[str, ...] = ()
    """The diagnosis codes that models may use, chosen from development stays."""
