"""Times in a `format` that the mapping states: strptime's codes, or Excel's serial numbers."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from rra_ray.config.table import EXCEL, SAMPLE_TIME
from rra_ray.data.channels import Floats

_LAST_SERIAL = 2_958_466
_COMMON = (
    *("%d-%b-%y %H.%M.%S", "%d-%b-%y %I.%M.%S %p", "%d-%b-%y %I.%M.%S.%f %p"),
    *("%d-%b-%Y %H.%M.%S", "%d-%b-%y", "%d-%b-%Y"),
    *("%Y%m%d%H%M%S", "%Y%m%d%H%M%S%z", "%Y%m%d%H%M", "%Y%m%d%H%M%z", "%Y%m%d", EXCEL),
)


def read_stated(text: pa.StringArray, formats: Sequence[str]) -> tuple[Floats, Floats]:
    """Seconds from 1970 as written, and the zone's offset, by the first format that fits."""
    cells = text.fill_null("").to_pandas()
    written, offset = np.full((2, len(cells)), np.nan)
    for layout in formats:
        left = np.isnan(written)
        written[left] = _serials(cells[left]) if layout == EXCEL else _utc(cells[left], layout)
        if layout.endswith("%z"):
            read = left & ~np.isnan(written)
            offset[read] = _utc(cells[read], layout[:-2].strip(), exact=False) - written[read]
            written[read] += offset[read]
    return written, offset


def format_remedy(cell: pa.StringArray, stated: Sequence[str]) -> str | None:
    """The line that would let this one cell be read, if it is written in a common way."""
    for layout in _COMMON:
        if not np.isnan(read_stated(cell, [layout])[0]).any():
            listed = ", ".join(f'"{own}"' for own in (*stated, layout))
            line = f"format: [{listed}]" if stated else f"format: {listed}"
            return f"if that is how it is written, put `{line}` at the top of the mapping"
    return None


def _utc(cells: "pd.Series[str]", layout: str, exact: bool = True) -> Floats:
    # strptime takes one digit for two, so a run that lacks its seconds would be cut wrongly.
    run = max(len(digits) for digits in re.findall(r"\d+", f"{SAMPLE_TIME:{layout}}"))
    compact = re.search(r"%[YymdHIM]%[YymdHIMS]", layout)
    # Without any digit, pandas reads "now" and "today" in every format.
    fits = cells.str.contains(rf"(?:^|\D)\d{{{run}}}(?:\D|$)" if compact else r"\d")
    times = pd.to_datetime(cells.where(fits), format=layout, exact=exact, errors="coerce", utc=True)
    seconds = times.dt.tz_localize(None).to_numpy("datetime64[s]") - np.datetime64(0, "s")
    return np.asarray(seconds / np.timedelta64(1, "s"))


def _serials(cells: "pd.Series[str]") -> Floats:
    # A bare year would pass for a day of 1905.
    fits = cells.str.fullmatch(r"\d+(?:[.,]\d+)?") & ~cells.str.fullmatch(r"(?:19|20)\d\d")
    days = cells.where(fits).str.replace(",", ".").to_numpy(float)
    # Excel counts a 29 February 1900.
    seconds = np.round((days + (days < 60) - 25_569) * 86_400)
    return np.where(days < _LAST_SERIAL, seconds, np.nan)
