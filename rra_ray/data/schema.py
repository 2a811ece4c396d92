"""The columns of a dataset that a model can read."""

from typing import Any

from pydantic import PositiveInt, SerializerFunctionWrapHandler, model_serializer

from rra_ray.config.base import Settings


class Channel(Settings):
    name: str
    unit: str = ""
    normal: float
    """Stands in for a channel that a stay never had measured."""
    levels: tuple[float, ...] = ()
    """The values of a discrete channel, ascending; empty for a continuous one."""
    summed: bool = False
    """An hour holds the sum of its readings. Format 1 has only means, of urine too."""

    @model_serializer(mode="wrap")
    def _keep_format_1(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {key: value for key, value in serialize(self).items() if key != "summed" or value}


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
