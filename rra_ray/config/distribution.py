"""The values that a searched setting may take."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from random import Random
from typing import Annotated, Any, Self

from pydantic import Field, PositiveFloat, model_validator

from rra_ray.config.base import Settings

_Whole = Annotated[int, Field(gt=-(2**53), lt=2**53)]


class Distribution(Settings):
    choice: tuple[Any, ...] | None = Field(None, min_length=1)
    uniform: tuple[float, float] | None = None
    loguniform: tuple[PositiveFloat, PositiveFloat] | None = None
    integer: tuple[_Whole, _Whole] | None = None
    """Both ends are included."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_bare_values(cls, values: Any) -> Any:
        if not isinstance(values, dict | cls):
            raise ValueError(f"{values!r} needs a kind, as in {{choice: [1, 2, 3]}}.")
        return values

    @model_validator(mode="after")
    def _check(self) -> Self:
        if [self.choice, self.uniform, self.loguniform, self.integer].count(None) != 3:
            raise ValueError("give exactly one of choice, uniform, loguniform and integer.")
        # A repeat would train the same trial twice.
        spelled = Counter(map(repr, self.choice or ()))
        if repeated := [value for value, count in spelled.items() if count > 1]:
            raise ValueError(f"choice lists {repeated[0]} more than once.")
        if not self.choice and self.extremes[0] >= self.extremes[1]:
            raise ValueError(f"the range {list(self.extremes)} must go from low to high.")
        return self

    @property
    def extremes(self) -> tuple[Any, ...]:
        """Every choice, or both ends of the range."""
        return self.choice or self.uniform or self.loguniform or self.integer or ()

    @property
    def values(self) -> Sequence[Any]:
        """All of them, or none if they cannot be counted."""
        return range(self.integer[0], self.integer[1] + 1) if self.integer else self.choice or ()

    @property
    def inner(self) -> tuple[float, ...]:
        """A range yields odd numbers or fractions too, which some settings must refuse."""
        if self.integer:
            return (self.integer[0] + 1,)
        return () if self.choice else (sum(self.extremes) / 2 * (1 + 1e-9),)

    def holds(self, value: Any) -> bool:
        if self.choice:
            return value in self.choice
        low, high = self.extremes
        is_number = isinstance(value, int if self.integer else int | float)
        return is_number and not isinstance(value, bool) and bool(low <= value <= high)

    def draw(self, stream: str, index: int) -> Any:
        """The `index`th value of a named stream; it does not depend on any other draw."""
        if self.choice:
            return deal(self.choice, stream, index)
        share = Random(f"{stream}/{index}").random()
        if self.integer:
            return self.values[int(share * len(self.values))]
        low, high = self.extremes
        value = low + share * (high - low) if self.uniform else low * math.pow(high / low, share)
        return self.rounded(value)

    def rounded(self, value: float) -> float:
        """Four digits, so that the value a table prints is the value that was used."""
        if self.integer:
            return round(value)
        low, high = self.extremes
        return float(min(high, max(low, float(f"{value:.4g}"))))


def deal(values: tuple[Any, ...], stream: str, index: int) -> Any:
    """Draw without replacement, reshuffling when all are out, so a few trials cover them all."""
    deck, place = divmod(index, len(values))
    return shuffled(values, stream, deck)[place]


def shuffled(values: Iterable[Any], stream: str, deck: int = 0) -> list[Any]:
    # Only `random()` is promised to stay the same across Python versions.
    generator = Random(f"{stream}/{deck}")
    return sorted(values, key=lambda _: generator.random())
