"""Tables whose columns have types: Parquet files, folders of Parquet parts, and frames."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from rra_ray.config.frame import Frame
from rra_ray.errors import UserError

_BUFFER_BYTES = 8_000_000
_BATCH_ROWS = 250_000
_PLAIN_TYPES = {
    pa.null(): pa.string(),
    pa.string_view(): pa.string(),
    pa.binary_view(): pa.binary(),
    pa.float16(): pa.float32(),
}


class ParquetTable:
    """One file, or a folder's parts, whose subfolders such as `site=A` each add a column."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._parts = {part: _folder_keys(part.relative_to(path)) for part in _parts(path)}
        self._schemas, self.rows = [], 0
        for part, keys in self._parts.items():
            try:
                metadata = pq.read_metadata(part)
            except pa.ArrowInvalid as error:
                raise UserError(f"{part} is damaged or cut short ({error}).") from None
            schema = metadata.schema.to_arrow_schema()
            added = (pa.field(key, pa.string()) for key in keys if key not in schema.names)
            self._schemas.append(pa.schema([*schema, *added]))
            self.rows += metadata.num_rows
            if odd := set(self._schemas[0].names) ^ set(self._schemas[-1].names):
                raise UserError(
                    f"{part} and {next(iter(self._parts))} differ in the column {min(odd)!r}. "
                    "A folder must hold the parts of one table."
                )
        self.names: list[str] = self._schemas[0].names

    def batches(self, names: Sequence[str]) -> Iterator[list[pa.Array]]:
        types = {name: self._common_type(name) for name in names}
        for part, keys in self._parts.items():
            with pq.ParquetFile(part, pre_buffer=False, buffer_size=_BUFFER_BYTES) as file:
                for batch in file.iter_batches(_BATCH_ROWS, columns=list(types)):
                    cells = {key: pa.repeat(value, len(batch)) for key, value in keys.items()}
                    cells |= dict(zip(batch.schema.names, batch.columns, strict=True))
                    yield [cells[name].cast(types[name]) for name in names]

    def _common_type(self, name: str) -> pa.DataType:
        """A part with gaps has fractions for whole numbers, and one with only gaps has no type."""
        kinds = {schema.field(name).type for schema in self._schemas} - {pa.null()} or {pa.null()}
        plain = [pa.schema({name: _plain_type(kind, name, self._path)}) for kind in kinds]
        try:
            return pa.unify_schemas(plain, promote_options="permissive").types[0]
        except pa.ArrowTypeError:
            return pa.string()


class FrameTable:
    def __init__(self, frame: Frame) -> None:
        self._frame, cells = frame, frame.cells
        self._columns: list[pd.Series | pa.ChunkedArray]
        if isinstance(cells, pd.Series | pd.DataFrame):
            cells = pd.DataFrame(cells)
            # A named index, as `set_index` or `groupby` leaves it, is a column too.
            levels = [name for name in cells.index.names if name not in (None, *cells.columns)]
            cells = cells.reset_index(levels) if levels else cells
            self.names = list(map(str, cells.columns))
            self._columns = [column for _, column in cells.items()]
        else:
            try:
                cells = pa.table(cells)
            except (pa.ArrowException, TypeError):
                raise UserError(f"{frame} is not a table with named columns.") from None
            self.names, self._columns = cells.column_names, cells.columns
        self.rows = len(cells)

    def batches(self, names: Sequence[str]) -> Iterator[list[pa.Array]]:
        columns = list(map(self._plain, names))
        for start in range(0, self.rows, _BATCH_ROWS):
            yield [cells.slice(start, _BATCH_ROWS).combine_chunks() for cells in columns]

    def _plain(self, name: str) -> pa.ChunkedArray:
        cells = self._columns[self.names.index(name)]
        if isinstance(cells, pd.Series):
            try:
                cells = pa.table({name: cells})[name]
            except (pa.ArrowException, OverflowError):
                # Numbers among texts, which are then read as a CSV file's would be.
                cells = pa.table({name: cells.astype("string")})[name]
        return cells.cast(_plain_type(cells.type, name, self._frame))


def _parts(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if (path / "_delta_log").exists():
        raise UserError(f"{path} is a Delta table, which keeps deleted rows; export it to Parquet.")
    # Spark and Arrow mark their other files, such as _SUCCESS, in these two ways.
    parts = [
        file
        for file in sorted(path.rglob("*"))
        if not (file.is_dir() or any(name[0] in "._" for name in file.relative_to(path).parts))
    ]
    if not parts:
        raise UserError(f"{path} is a folder without Parquet parts.")
    return parts


def _folder_keys(part: Path) -> dict[str, str]:
    pairs = (folder.split("=", 1) for folder in part.parent.parts if "=" in folder)
    return {key: unquote(value).replace("__HIVE_DEFAULT_PARTITION__", "") for key, value in pairs}


def _plain_type(kind: pa.DataType, name: str, origin: object) -> pa.DataType:
    """One that Arrow's functions take. A duration would pass for a number, in an unknown unit."""
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    odd = pa.types.is_nested(kind) or pa.types.is_duration(kind)
    if odd or isinstance(kind, pa.BaseExtensionType):
        raise UserError(f"{origin}: {name} holds {kind}; save it as text or numbers.")
    return _PLAIN_TYPES.get(kind, kind)
