"""Numbers with a decimal point or a decimal comma."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rra_ray.data.channels import Floats
from rra_ray.data.tables.cells import is_blank, settle

_MARKS = ("point", "comma")
_EITHER = "^[-+\u2212]?[1-9]\\d?\\d?[.,]\\d\\d\\d([eE].*)?$"
"""1.200 is a little over one, or twelve hundred."""
_REMEDY = (
    "set `decimal: point` or `decimal: comma` in the mapping, or save with commas between cells"
)


class NumberParser:
    """Where cells could have either mark, the file's other cells decide, wherever they are."""

    def __init__(
        self,
        decimal: str | None,
        delimiter: str = ",",
        whole_file: Callable[[], Iterable[pa.StringArray]] = tuple,
    ) -> None:
        self._marks = [decimal] if decimal else list(_MARKS)
        self._delimiter, self._whole_file = delimiter, whole_file

    def __call__(self, text: pa.StringArray) -> Floats:
        """NaN for a blank cell, and infinity for one that is not a number."""
        blank = is_blank(text)
        text = pc.if_else(blank, None, text)
        marks = self._marks
        doubtful = len(marks) > 1 and _any(text, _EITHER)
        if doubtful:
            marks = _shown(text) or self._shown_elsewhere or marks
            # Locales with a decimal comma put something else between cells.
            if len(marks) > 1 and self._delimiter == "," and not _any(text, ","):
                marks = ["point"]
        if "point" in marks and (len(marks) == 1 or not doubtful):
            with suppress(pa.ArrowInvalid):
                return np.array(text.cast(pa.float64()), np.float64)
        values, _ = settle({mark: _read(text, mark) for mark in marks}, _REMEDY)
        return np.where(np.isnan(values) & ~np.array(blank), np.inf, values)

    @cached_property
    def _shown_elsewhere(self) -> list[str]:
        return next(filter(None, map(_shown, self._whole_file())), [])


def _any(text: pa.StringArray, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(text, pattern)).as_py())


def _shown(text: pa.StringArray) -> list[str]:
    """The marks under which alone some cell is a number."""
    text = text.filter(pc.match_substring_regex(text, r"\d[.,]\d"))
    point, comma = (np.isnan(_read(text, mark)) for mark in _MARKS)
    return ["point"] * bool((comma & ~point).any()) + ["comma"] * bool((point & ~comma).any())


def _read(text: pa.StringArray, mark: str) -> Floats:
    point, other = (".", ",") if mark == "point" else (",", ".")
    grouping = f"[{other} '\u2019\u00a0\u202f]"
    whole = rf"(\d+|[1-9]\d?\d?({grouping}\d\d\d)+)"
    pattern = rf"^[-+]?({whole}([{point}]\d*)?|[{point}]\d+)([eE][-+]?\d+)?$"
    text = pc.replace_substring(text, "\u2212", "-")
    text = pc.if_else(pc.match_substring_regex(text, pattern), text, None)
    plain = pc.replace_substring(pc.replace_substring_regex(text, grouping, ""), point, ".")
    return np.array(plain.cast(pa.float64()), np.float64)
