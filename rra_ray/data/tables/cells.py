"""What the parsers of numbers and of times share."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rra_ray.data.channels import Floats

BLANKS = ("", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "\\n", "-", ".", "?")
"""How a missing number or time is written, in lower case."""
BLANK_TEXTS = tuple(blank for blank in BLANKS if blank != "none")
"""Among texts, "None" is a category as often as it is a gap."""


def is_blank(text: pa.StringArray, blanks: Sequence[str] = BLANKS) -> pa.BooleanArray:
    return pc.is_in(pc.utf8_lower(text), pa.array(blanks))


class CellError(Exception):
    def __init__(self, position: int, reason: str) -> None:
        super().__init__(reason)
        self.position = position


def refuse_first(faulty: NDArray[np.bool_], reason: str) -> None:
    if faulty.any():
        raise CellError(int(faulty.argmax()), reason)


def settle(readings: Mapping[str, Floats], remedy: str) -> tuple[Floats, list[str]]:
    """Choose among the readings of the same cells under rival conventions, NaN where one fails.

    Returns the values, and the conventions that remain possible. Nothing is guessed: those must
    read every cell that any convention reads, and must agree on it.
    """
    readable = ~np.isnan(list(readings.values())).all(axis=0)
    misses = {name: np.isnan(values) & readable for name, values in readings.items()}
    refuse_first(
        min(misses.values(), key=np.count_nonzero), "is written unlike others in this file"
    )
    possible = [name for name, missed in misses.items() if not missed.any()]
    values = readings[possible[0]]
    for rival in possible[1:]:
        refuse_first(readable & (readings[rival] != values), f"is ambiguous; {remedy}")
    return values, possible
