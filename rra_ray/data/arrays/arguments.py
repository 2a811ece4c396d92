"""Each argument of `from_arrays`, from the many types it may have to one, or an error naming it."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rra_ray.config.concept import MAX_NEW_CHANNELS, MAX_NUMBER
from rra_ray.config.frame import Frame
from rra_ray.data.channels import Floats
from rra_ray.data.own_columns import read_categories
from rra_ray.data.tables.file import TableFile
from rra_ray.data.tables.ids import refuse_lookalikes
from rra_ray.data.tables.rows import Rows
from rra_ray.errors import UserError

MAX_HOURS = 720
_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")
"""As pandas names the contents of a column."""


def check_aligned(arguments: Mapping[str, Any]) -> int:
    """The number of stays. Rows pair up by position, so pandas indexes must say the same."""
    given = {name: value for name, value in arguments.items() if value is not None}
    first, indexed = next(iter(given)), None
    for name, value in given.items():
        if isinstance(value, str | bytes | set | Mapping) or not _length(value):
            raise UserError(
                f"{name} must hold one entry for each stay, in order, and at least one."
            )
        if len(value) != len(given[first]):
            raise UserError(
                f"{name} has {len(value):,} stays and {first} has {len(given[first]):,}. The first "
                "axis of each must be the stays."
            )
        if isinstance(value, pd.Series | pd.DataFrame):
            indexed = indexed or name
            if not value.index.equals(given[indexed].index):
                raise UserError(
                    f"{name} and {indexed} have different pandas indexes, so their rows may be of "
                    "different stays. Align them with `.loc`, or if they are in the same order, "
                    "call `.reset_index(drop=True)` on both."
                )
    return len(given[first])


def read_series(series: Any) -> NDArray[Any]:
    """Stays by hours by channels. An array of floats is not copied, however large."""
    values = _array(series, "series")
    if values.ndim != 3 or not values.size:
        raise UserError(
            f"series has the shape {values.shape}, where stays x hours x channels is needed. Give "
            "one channel as series[..., None], and a table without hours as static."
        )
    if values.shape[1] > MAX_HOURS or values.shape[2] > MAX_NEW_CHANNELS:
        raise UserError(
            f"series has the shape {values.shape}, and the limits are {MAX_HOURS} hours and "
            f"{MAX_NEW_CHANNELS} channels. Its axes must be stays, hours and channels."
        )
    return _numbers(values, "series")


def read_labels(labels: Any) -> Floats:
    """1, 0, or NaN for a stay without one."""
    values = _numbers(_array(_column(labels, "labels"), "labels"), "labels").astype(float)
    for row in np.flatnonzero((values != 0) & (values != 1) & ~np.isnan(values))[:1]:
        raise UserError(
            f"labels[{row}] is {values[row]:g}, and a label must be 0 or 1, or NaN if unknown."
        )
    return values


def read_ids(ids: Any, argument: str) -> "pd.Series[str]":
    cells = _column(ids, argument)
    floats = isinstance(cells.dtype, np.dtype) and cells.dtype.kind == "f"
    if floats and np.spacing(cells.abs().to_numpy()).max() > 1:
        raise UserError(f"{argument} are too large for {cells.dtype}; give integers or texts.")
    rows = _rows(cells, argument, "id")
    refuse_lookalikes(rows, "id")
    return rows.ids("id")


def read_split(split: Any, stay_ids: "pd.Series[str]") -> pd.DataFrame:
    """As the table that `--split` would name."""
    return pd.DataFrame({"stay_id": stay_ids, "split": _column(split, "split")})


def read_codes(codes: Any) -> list[list[str]]:
    lists = []
    for row, own in enumerate(codes):
        if isinstance(own, Iterable) and not isinstance(own, str):
            own = [code for code in own if isinstance(code, Iterable) or not pd.isna(code)]
        elif pd.isna(own):
            own = []
        if not (isinstance(own, list) and all(isinstance(code, str) for code in own)):
            raise UserError(f"codes[{row}] must be a list of texts, such as ['ICD9:4019'].")
        lists.append(sorted({code.strip() for code in own} - {""}))
    return lists


def as_frame(table: Any, argument: str) -> pd.DataFrame:
    """Columns without names are numbered after the argument."""
    if isinstance(table, Mapping):
        check_aligned(
            {f"{argument}[{name!r}]": cells for name, cells in table.items()} or {argument: ()}
        )
        indexes = (cells.index for cells in table.values() if isinstance(cells, pd.Series))
        columns = {name: _column(cells, f"{argument}[{name!r}]") for name, cells in table.items()}
        index = next(indexes, None)
        return pd.DataFrame(columns) if index is None else pd.DataFrame(columns).set_axis(index)
    if hasattr(table, "to_pandas"):
        table = table.to_pandas()
    elif not (isinstance(table, pd.DataFrame | pd.Series) or _has_fields(table)):
        table = _array(table, argument, object if isinstance(table, list | tuple) else None)
        if table.ndim not in (1, 2):
            raise UserError(f"{argument} has the shape {table.shape}, not stays x columns.")
    frame = pd.DataFrame(table)
    return frame.rename(
        columns=lambda name: f"{argument}_{name}" if isinstance(name, int) else name
    )


def read_feature(cells: "pd.Series[Any]", notes: list[str]) -> "pd.Series[Any]":
    """The column's type decides: numbers and flags give floats, and anything else categories."""
    name, kind = f"static[{cells.name!r}]", pd.api.types.infer_dtype(cells)
    if kind in _NUMBERS or (kind != "categorical" and cells.isna().all()):
        return pd.Series(_numbers(_array(cells, name), name), dtype=np.float32)
    if kind not in ("string", "categorical"):
        raise UserError(
            f"{name} holds {kind} values. Make them all numbers, with NaN for gaps, or all texts."
        )
    return read_groups(cells, "static", notes)


def read_groups(cells: "pd.Series[Any]", argument: str, notes: list[str]) -> "pd.Series[str]":
    if isinstance(cells.dtype, pd.CategoricalDtype) and cells.cat.categories.dtype.kind == "O":
        cells = cells.astype("string")  # Such as the intervals of `pd.cut`.
    rows = _rows(cells, argument, str(cells.name))
    groups = read_categories(rows, str(cells.name))
    notes += rows.reading.notes
    return groups


def _length(value: Any) -> int:
    try:
        return len(value)
    except TypeError:
        return 0


def _has_fields(value: Any) -> bool:
    return isinstance(value, np.ndarray) and bool(value.dtype.names)


def _array(value: Any, argument: str, dtype: Any = None) -> NDArray[Any]:
    if _has_fields(value):
        raise UserError(f"{argument} is an array with named fields; give a plain array.")
    if hasattr(value, "detach"):  # A torch tensor, perhaps of a type that NumPy lacks.
        value = value.detach().cpu()
        value = value.float() if "bfloat" in str(value.dtype) else value
    elif isinstance(value, list | tuple) and value and hasattr(value[0], "detach"):
        value = [_array(stay, argument) for stay in value]
    try:
        # np.asarray would uncover what a mask hides.
        values = np.ma.asanyarray(value, dtype)
    except (ValueError, np.ma.MaskError):
        raise UserError(
            f"The entries of {argument} differ in shape. Pad the shorter ones with NaN."
        ) from None
    if not np.ma.is_masked(values):
        return np.asarray(values.data)
    gap: Any = np.nan if values.dtype.kind == "f" else None
    return np.asarray(np.where(values.mask, gap, values.data))


def _column(value: Any, argument: str) -> "pd.Series[Any]":
    if isinstance(value, pd.Series | pd.Categorical):
        return pd.Series(value).reset_index(drop=True)
    # As objects, since NumPy would make a gap among texts "nan", and round long ids beside one.
    cells = _array(value, argument, object if isinstance(value, list | tuple) else None)
    if cells.shape[1:] not in ((), (1,)):
        raise UserError(f"{argument} has the shape {cells.shape}; give one value a stay.")
    return pd.Series(cells.ravel())


def _numbers(values: NDArray[Any], argument: str) -> NDArray[Any]:
    if values.dtype.kind not in "biuf":
        cells = np.where(pd.isna(values), np.nan, values.astype(object))
        for kind in set(map(type, cells.flat)):
            if not hasattr(kind, "__float__") or issubclass(kind, str | np.datetime64 | complex):
                place = np.unravel_index(list(map(type, cells.flat)).index(kind), cells.shape)
                raise UserError(f"{_at(argument, place)} is {cells[place]!r}, not a number.")
        values = cells.astype(float)
    # These pass over NaN, and need no second array of the same size.
    ends = float(np.fmin.reduce(values, None)), float(np.fmax.reduce(values, None))
    if ends[0] < -MAX_NUMBER or ends[1] > MAX_NUMBER:
        worst = values == max(ends, key=abs)
        place = np.unravel_index(worst.argmax(), values.shape)
        raise UserError(
            f"{_at(argument, place)} is {values[place]:g}. Numbers must be finite and within "
            f"±{MAX_NUMBER:g}; write NaN for what is unknown."
        )
    return values


def _at(argument: str, place: Iterable[Any]) -> str:
    return f"{argument}[{', '.join(map(str, place))}]"


def _rows(cells: "pd.Series[Any]", argument: str, column: str) -> Rows:
    """To be read as a file's cells are."""
    frame = pd.DataFrame({column: cells.reset_index(drop=True)})
    return TableFile(Frame(argument, frame), [column]).read_all()
