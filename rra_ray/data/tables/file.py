"""One table, streamed in batches: CSV, gzipped CSV, Parquet, a folder of its parts, or a frame."""

import re
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as csv
from isal import igzip, isal_zlib

from rra_ray.config.frame import Frame, file_or_frame
from rra_ray.config.table import Spelling
from rra_ray.data.request import Progress, silent
from rra_ray.data.tables.header import OPENING_BYTES, Header, find_header
from rra_ray.data.tables.numbers import NumberParser
from rra_ray.data.tables.rows import Reading, Rows
from rra_ray.data.tables.times import TimeParser
from rra_ray.data.tables.typed import FrameTable, ParquetTable
from rra_ray.errors import UserError
from rra_ray.storage import local_path

TableLike = str | Path | pd.DataFrame | pa.Table
_BLOCK_BYTES = 8_000_000
_Batch = tuple[pa.RecordBatch, float]
"""Rows, and the share of the file that has been read."""


def locate_table(table: Any, role: str, folder: Path | None = None) -> Path | Frame:
    """What a user gave for a table, as a TableFile takes it. A path may be relative to `folder`."""
    try:
        given = file_or_frame(table, role)
    except ValueError as error:
        raise UserError(f"{role}: {error}") from None
    if isinstance(given, Frame):
        return given
    return local_path(folder / Path(given).expanduser() if folder else given)


class TableFile:
    """Opening one reads its header alone, so a missing column stops the run before any scan."""

    def __init__(
        self,
        path: Path | Frame,
        columns: Collection[str],
        optional: Collection[str] = (),
        spelling: Spelling | None = None,
        recode: Mapping[str, Mapping[str, str]] | None = None,
        machine_written: bool = False,
    ) -> None:
        if isinstance(path, Path) and not (path.is_file() or path.is_dir()):
            raise UserError(f"There is no file {path}.")
        self.path = path
        self._machine_written = machine_written
        with self._blaming_file():
            self._source = _open(path)
            self.header = self._read_header(columns)
        self.columns = self.header.locate(path, columns, optional)
        spelling = spelling or Spelling()
        as_released = machine_written and self.header.delimiter == ","
        decimal = "point" if as_released else spelling.decimal
        self.reading = Reading(
            path,
            NumberParser(decimal, self.header.delimiter, lambda: map(Rows.texts, self.scan())),
            TimeParser(spelling.dates, spelling.timezone, spelling.format),
            recode or {},
        )

    def scan(self, progress: Progress = silent) -> Iterator[Rows]:
        first_row = self.header.row + 1
        step, source = f"Reading {self.path.name}", self._source
        size = source.stat().st_size if isinstance(source, Path) else source.rows
        batches = self._csv(source) if isinstance(source, Path) else self._typed(source)
        progress(step, 0, size)
        with self._blaming_file():
            for batch, share in _one_ahead(batches):
                yield Rows(self.reading, batch, first_row)
                first_row += len(batch)
                progress(step, int(share * size), size)
        progress(step, size, size)

    def read(self) -> Rows:
        """The whole table, less its empty rows."""
        rows = self.read_all()
        return rows.where(np.logical_or.reduce([rows.filled(name) for name in self.columns]))

    def read_all(self) -> Rows:
        batches = [rows.cells for rows in self.scan()]
        nothing = pa.record_batch({name: pa.array([], pa.string()) for name in self.columns})
        return Rows(self.reading, pa.concat_batches(batches or [nothing]), self.header.row + 1)

    def _read_header(self, columns: Collection[str]) -> Header:
        if not isinstance(source := self._source, Path):
            return Header(source.names, row=-1 if isinstance(source, FrameTable) else 0)
        with source.open("rb") as raw:
            opening = self._inflated(raw).read(OPENING_BYTES)
        if b"\0" in opening:
            raise UserError(f"{self.path} is not UTF-8 text; save it as CSV UTF-8 or as Parquet.")
        if not opening.strip():
            raise UserError(f"{self.path} is empty.")
        return find_header(opening.decode("utf-8-sig", errors="replace"), columns)

    def _inflated(self, raw: IO[bytes]) -> Any:
        if self.path.name.lower().endswith(".gz"):
            return igzip.IGzipFile(fileobj=raw)  # type: ignore[no-untyped-call]
        return raw

    def _typed(self, table: ParquetTable | FrameTable) -> Iterator[_Batch]:
        names = [self.header.names[self.header.position(name)] for name in self.columns]
        done = 0
        for columns in table.batches(names):
            done += len(columns[0])
            yield pa.record_batch(columns, self.columns), done / table.rows

    def _csv(self, path: Path) -> Iterator[_Batch]:
        numbered = [str(position) for position in range(len(self.header.names))]
        wanted = [str(self.header.position(name)) for name in self.columns]
        size = path.stat().st_size
        with path.open("rb") as raw:
            reader = csv.open_csv(
                self._inflated(raw),
                # Arrow inflates on a second thread regardless, and numbers rows only this way.
                csv.ReadOptions(
                    use_threads=False,
                    block_size=_BLOCK_BYTES,
                    skip_rows=self.header.row - 1,
                    column_names=numbered,
                ),
                csv.ParseOptions(
                    delimiter=self.header.delimiter,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=self._skip_if_blank,
                ),
                csv.ConvertOptions(
                    include_columns=sorted(set(wanted)) if self._machine_written else numbered,
                    column_types=dict.fromkeys(numbered, pa.binary()),
                ),
            )
            first_row = self.header.row
            for number, batch in enumerate(reader):
                if not self._machine_written:
                    self._refuse_open_quotes(batch, first_row)
                first_row += len(batch)
                # The header comes as a row, since Arrow cannot skip one that ends its file.
                cells = batch.select(wanted)[0 if number else 1 :]
                yield cells.rename_columns(self.columns), raw.tell() / size

    def _skip_if_blank(self, row: csv.InvalidRow) -> str:
        if row.text.replace(self.header.delimiter, "").strip():
            return "error"
        self.reading.skipped_rows.add(row.number)
        return "skip"

    def _refuse_open_quotes(self, batch: pa.RecordBatch, first_row: int) -> None:
        """A quote that is never closed would silently take the rows below into its cell."""
        mark = f"[{self.header.delimiter}]"
        whole_row = rf"[\r\n]([^\r\n]*{mark}){{{min(len(self.header.names) - 1, 100)}}}"
        for name, cells in zip(self.header.names, batch.columns, strict=True):
            if pc.any(pc.match_substring(cells, self.header.delimiter)).as_py():
                Rows(self.reading, pa.record_batch({name: cells}), first_row).refuse(
                    np.array(pc.match_substring_regex(cells, whole_row)),
                    name,
                    "opens a quote that its row does not close",
                )

    @contextmanager
    def _blaming_file(self) -> Iterator[None]:
        try:
            yield
        except PermissionError:
            raise UserError(f"You have no permission to read {self.path}.") from None
        except (OSError, EOFError, isal_zlib.error, pa.ArrowInvalid) as error:  # type: ignore[misc]
            if ragged := re.search(r"Row #(\d+): Expected (\d+) columns, got (\d+)", str(error)):
                row, expected, found = ragged.groups()
                fault = f"the header has {expected} cells and this row {found}"
                if int(row) == self.header.row:
                    fault = f"the header does not end within {OPENING_BYTES:,} bytes"
                raise UserError(f"{self.path}, row {row}: {fault}.") from None
            if "straddl" in str(error):
                raise UserError(
                    f"{self.path} opens a quote that it never closes, or has a row longer than "
                    f"the limit of {_BLOCK_BYTES:,} bytes."
                ) from None
            raise UserError(f"{self.path} is damaged or cut short ({error}).") from None


def _open(path: Path | Frame) -> Path | ParquetTable | FrameTable:
    """A CSV file stays a path."""
    if isinstance(path, Frame):
        return FrameTable(path)
    return (
        ParquetTable(path) if path.is_dir() or path.suffix.lower() in (".parquet", ".pq") else path
    )


def _one_ahead(batches: Iterator[_Batch]) -> Iterator[_Batch]:
    """Parse the next batch on another core while the caller works on this one."""
    with ThreadPoolExecutor(1) as thread:
        upcoming = thread.submit(next, batches, None)
        while batch := upcoming.result():
            upcoming = thread.submit(next, batches, None)
            yield batch
