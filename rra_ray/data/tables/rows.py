"""Some rows of a table, whose cells are parsed on demand and blamed by file, row and column."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rra_ray.config.concept import MAX_NUMBER
from rra_ray.config.frame import Frame
from rra_ray.data.channels import Floats
from rra_ray.data.tables.cells import BLANK_TEXTS, BLANKS, CellError, is_blank, refuse_first
from rra_ray.data.tables.numbers import NumberParser
from rra_ray.data.tables.times import TimeParser, Times
from rra_ray.errors import UserError

_WHOLE_AS_FLOAT = r"^(\d+)[.,]0$"
"""pandas writes 7.0 for 7 in a column with gaps."""
_TEXT = (pa.binary(), pa.string(), pa.large_string())
_FLAGS = {
    **dict.fromkeys(BLANKS, np.nan),
    **dict.fromkeys(["1", "true", "t", "yes", "y"], 1.0),
    **dict.fromkeys(["0", "false", "f", "no", "n"], 0.0),
}


def fold(texts: Sequence[str] | pa.StringArray) -> pa.StringArray:
    """Make equal the texts that differ only in letter case, spacing, Unicode form or a `.0`."""
    lower = pc.utf8_lower(pc.utf8_normalize(pa.array(texts, pa.string()), "NFKC"))
    spaced = pc.binary_join(pc.utf8_split_whitespace(pc.utf8_trim_whitespace(lower)), " ")
    return pc.replace_substring_regex(spaced, _WHOLE_AS_FLOAT, r"\1")


@dataclass(frozen=True)
class Reading:
    """How the cells of one file are read."""

    path: Path | Frame
    numbers: NumberParser
    times: TimeParser
    recode: Mapping[str, Mapping[str, str]]
    """By column, texts to replace before anything else."""
    skipped_rows: set[int] = field(default_factory=set)
    """The lines of mere spaces, which never become rows but count in a row's number."""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Rows:
    reading: Reading
    cells: pa.RecordBatch
    first_row: int
    chosen: NDArray[np.intp] | None = None

    def __len__(self) -> int:
        return len(self.cells if self.chosen is None else self.chosen)

    def __contains__(self, column: str) -> bool:
        return column in self.cells.schema.names

    def where(self, keep: NDArray[np.bool_]) -> Self:
        return self.take(np.flatnonzero(keep))

    def take(self, positions: NDArray[np.intp]) -> Self:
        return replace(self, chosen=positions if self.chosen is None else self.chosen[positions])

    def parse(self, column: str, parser: Callable[[pa.StringArray], NDArray[Any]]) -> NDArray[Any]:
        """Apply `parser` to each distinct cell once, trimmed, which is what makes scans fast."""
        encoded = self._column(column).dictionary_encode(null_encoding="encode")
        which = encoded.indices.to_numpy()
        try:
            text = _as_text(encoded.dictionary)
            if recode := self.reading.recode.get(column):
                text = pc.coalesce(_look_up(text, recode, pa.string()), text)
            return np.asarray(parser(text).take(which))
        except CellError as error:
            self._refuse(int((which == error.position).argmax()), column, str(error))

    def refuse(self, faulty: NDArray[np.bool_], column: str, reason: str) -> None:
        """Stop at the first faulty row, if there is one."""
        if faulty.any():
            self._refuse(int(faulty.argmax()), column, reason)

    def filled(self, column: str, blanks: Sequence[str] = BLANKS) -> NDArray[np.bool_]:
        return self.parse(column, lambda text: ~np.array(is_blank(text, blanks)))

    def text(self, column: str) -> "pd.Series[str]":
        """Empty for a blank, however it is written."""
        cells = self.parse(column, lambda text: np.where(is_blank(text, BLANK_TEXTS), "", text))
        return pd.Series(cells, dtype="str")

    def texts(self) -> pa.StringArray:
        """The distinct cells of all the columns that are written as text."""
        written = [cells.unique().cast(pa.binary()) for cells in self.cells if cells.type in _TEXT]
        cells = pa.chunked_array(written, pa.binary()).combine_chunks()
        return _as_text(cells.filter(pc.match_substring_regex(cells, "^[ -~]*$")))

    def ids(self, column: str) -> "pd.Series[str]":
        """Identifiers, which no row may lack."""
        ids = self.parse(column, as_ids)
        self.refuse(ids == "", column, "is blank, and every row needs one")
        return pd.Series(ids, dtype="str")

    def numbers_or_texts(self, column: str) -> Floats:
        """NaN for a blank, and infinity for a text."""
        written = self.cells[column].type in _TEXT
        # Parquet's own numbers have a point, whichever mark the export's texts have.
        return self.parse(column, self.reading.numbers if written else NumberParser("point"))

    def numbers(self, column: str) -> Floats:
        values = self.numbers_or_texts(column)
        self.refuse(np.isinf(values), column, "is not a number")
        self.refuse(abs(values) > MAX_NUMBER, column, f"is beyond the limit of ±{MAX_NUMBER:g}")
        return values

    def flags(self, column: str) -> Floats:
        """1, 0 or NaN."""
        values = self.lookup(column, _FLAGS, np.inf)
        self.refuse(np.isinf(values), column, "is not 1, 0, yes, no, true or false")
        return values

    def times(self, column: str) -> Times:
        return self.parse(column, lambda text: self.reading.times.instants(text, column))

    def dates(self, column: str) -> Times:
        return self.parse(column, self.reading.times.dates)

    def lookup(self, column: str, values: Mapping[str, float], default: float) -> Floats:
        """The number that `values` gives each cell, whatever its letter case."""
        return self.parse(
            column, lambda text: np.array(_look_up(text, values, pa.float64()).fill_null(default))
        )

    def _column(self, column: str) -> pa.Array:
        cells = self.cells[column]
        return cells if self.chosen is None else cells.take(self.chosen)

    def _refuse(self, position: int, column: str, reason: str) -> NoReturn:
        row = self.first_row + (position if self.chosen is None else self.chosen[position])
        for skipped in sorted(self.reading.skipped_rows):
            row += skipped <= row
        cell = self._column(column)[position].as_py()
        cell = cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
        raise UserError(
            f"{self.reading.path}, row {row}, column {column}: {cell[:80]!r} {reason}."
        ) from None


def as_ids(text: pa.StringArray) -> NDArray[np.object_]:
    """Ids stay text, so 007 is not 7."""
    rounded = pc.match_substring_regex(text, r"^\d([.,]\d+[eE]\+?|[eE]\+)\d+$")
    refuse_first(np.array(rounded), "is an id that a spreadsheet has rounded; export it as text")
    # People type an apostrophe to keep a spreadsheet from dropping zeros.
    text = pc.if_else(is_blank(text), "", pc.utf8_ltrim(text, "'"))
    return np.array(pc.replace_substring_regex(text, _WHOLE_AS_FLOAT, r"\1"), object)


def _look_up(text: pa.StringArray, values: Mapping[str, Any], kind: pa.DataType) -> pa.Array:
    return pa.array(values.values(), kind).take(pc.index_in(fold(text), fold(list(values))))


def _as_text(cells: pa.Array) -> pa.StringArray:
    if pa.types.is_floating(cells.type):
        # Arrow would write a large whole number with an exponent.
        whole = pc.and_(pc.equal(pc.floor(cells), cells), pc.less(pc.abs(cells), 2.0**53))
        digits = pc.if_else(whole, cells, None).cast(pa.int64(), safe=False).cast(pa.string())
        cells = pc.coalesce(digits, cells.cast(pa.string()))
    elif pa.types.is_decimal(cells.type):
        cells = pc.replace_substring_regex(cells.cast(pa.string()), r"\.0+$", "")
    try:
        text = cells.cast(pa.string())
    except pa.ArrowInvalid:
        garbled = ["\ufffd" in cell.decode(errors="replace") for cell in cells.to_pylist()]
        raise CellError(garbled.index(True), "is not UTF-8; save the file as CSV UTF-8") from None
    text = pc.utf8_trim_whitespace(text.fill_null(""))
    if pc.any(pc.ends_with(text, '"')).as_py():
        # Arrow keeps the quotes that follow a space, and those of a spreadsheet's ="007".
        return pc.replace_substring_regex(text, r'^=?"\s*(.*?)\s*"$', r"\1")
    return text
