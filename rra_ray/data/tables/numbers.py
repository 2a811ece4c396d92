"""Numbers with a decimal point or a decimal comma."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rra_ray.data.channels import Floats
from rra_ray.data.tables.cells import is_blank, settle

_REMEDY = (
    "set `decimal: point` or `decimal: comma` in the mapping, or save with commas between cells"
)


class NumberParser:
    """Remembers which decimal mark its file has shown."""

    def __init__(self, decimal: str | None, delimiter: str) -> None:
        self._marks = [decimal] if decimal else ["point", "comma"]
        # Semicolons come from the locales where 1.234 can be a thousand and more.
        self._expect_point = delimiter != ";"

    def __call__(self, text: pa.StringArray) -> Floats:
        """NaN for a blank cell, and infinity for one that is not a number."""
        blank = is_blank(text)
        text = pc.if_else(blank, None, text)
        marks = self._marks
        has_comma = pc.any(pc.match_substring(text, ",")).as_py()
        if "point" in marks and self._expect_point and not has_comma:
            with suppress(pa.ArrowInvalid):
                return np.array(text.cast(pa.float64()), np.float64)
            marks = ["point"]
        values, possible = settle({mark: _read(text, mark) for mark in marks}, _REMEDY)
        if marks is self._marks:
            self._marks = possible
        return np.where(np.isnan(values) & ~np.array(blank), np.inf, values)


def _read(text: pa.StringArray, mark: str) -> Floats:
    point, other = (".", ",") if mark == "point" else (",", ".")
    grouping = f"[{other} '\u2019\u00a0\u202f]"
    whole = rf"(\d+|[1-9]\d?\d?({grouping}\d\d\d)+)"
    pattern = rf"^[-+]?({whole}([{point}]\d*)?|[{point}]\d+)([eE][-+]?\d+)?$"
    text = pc.replace_substring(text, "\u2212", "-")
    text = pc.if_else(pc.match_substring_regex(text, pattern), text, None)
    plain = pc.replace_substring(pc.replace_substring_regex(text, grouping, ""), point, ".")
    return np.array(plain.cast(pa.float64()), np.float64)
