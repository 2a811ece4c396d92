"""Dates and times in their common spellings.

dateutil and pandas guess: with days first they read 2024/02/01 as 2 January, they give 10:00
today's date, and they take GMT+01 to be west of Greenwich.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rra_ray.config.table import EXCEL
from rra_ray.data.channels import Floats
from rra_ray.data.tables.cells import CellError, is_blank, refuse_first, settle
from rra_ray.data.tables.stated_times import format_remedy, read_stated

Times = NDArray[np.datetime64]

# Only cuts a cell into its parts, which strptime then reads.
_PARTS = (
    r"^(?P<date>.+?)(?:(?:T|,? +|:)(?P<clock>(?:[01]?\d|2[0-4]):[0-5]\d(?::[0-5]\d(?:[.,]\d+)?)?)"
    r"[\s\pZ]*(?P<half>[AP])?(?:\.?M\.?)? *(?P<zone>(?:Z|UTC|GMT)?(?:[-+]\d\d:?(?:[0-5]\d)?)?))?$"
)
_ISO_DAY = r"^\d{4}-\d\d-\d\d"
_HOUR = 3600
_NAMED_MONTHS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d")
_ORDERS = {
    "day_first": ("%d %m %Y", "%d %m %y"),
    "month_first": ("%m %d %Y", "%m %d %y"),
    "year_first": ("%y %m %d",),
}
_REMEDY = "set `dates:` in the mapping to day_first, month_first or year_first"
_ZERO_DAYS = np.array(
    [
        *("0001-01-01", "1582-10-14", "1601-01-01", "1753-01-01", "1800-01-01", "1840-12-31"),
        *("1899-12-30", "1899-12-31", "1900-01-01"),
    ],
    "datetime64[D]",
)
FEWEST_MIDNIGHTS = 3
"""So many different times, and all at midnight, are dates."""


def without_placeholders(times: Times) -> Times:
    """Databases and spreadsheets write their first or last day where there is no date."""
    days = times.astype("datetime64[D]")
    placeholder = (days[:, None] == _ZERO_DAYS).any(axis=1) | (days >= np.datetime64("2999"))
    return np.where(placeholder, np.datetime64("NaT", "s"), times)


def _at_midnight(times: Times) -> NDArray[np.bool_]:
    """Or in a day's last minute, which is how an end without a time is padded."""
    return (times.view(np.int64) + 60) % 86_400 <= 60


class TimeParser:
    """Remembers which order of day and month its file has shown."""

    def __init__(
        self, order: str | None, timezone: str | None, formats: Sequence[str] = ()
    ) -> None:
        self._formats = formats
        self._orders = [order] if order else list(_ORDERS)
        # 15-Jan-24 has its day first unless the user says otherwise.
        self._short_year = "%y %b %d" if order == "year_first" else "%d %b %y"
        self._timezone = timezone
        self.zoned: set[bool] = set()
        """Whether times with, and times without, a known zone have been read."""
        self._midnights: dict[str, set[np.datetime64] | None] = {}

    @property
    def only_midnights(self) -> list[str]:
        """The columns whose `instants` are mere dates."""
        return [own for own, days in self._midnights.items() if len(days or ()) >= FEWEST_MIDNIGHTS]

    def at_midnight(self, text: pa.StringArray) -> NDArray[np.bool_]:
        return _at_midnight(self._parse(text)[0])

    def dates(self, text: pa.StringArray) -> Times:
        """The calendar day as written, whatever its time and zone."""
        return self._parse(text)[0].astype("datetime64[D]").astype("datetime64[s]")

    def lacks_century(self, text: pa.StringArray) -> NDArray[np.bool_]:
        short = read_stated(text, [own for own in self._formats if "%y" in own])[0]
        return np.asarray(~np.isnan(short) | ~np.array(pc.match_substring_regex(text, r"\d{4}")))

    def instants(self, text: pa.StringArray, column: str = "") -> Times:
        """In UTC where the zone is known, else as written."""
        written, offset = self._parse(text)
        written = without_placeholders(written)
        known = ~np.isnat(written)
        timed = [own for own in self._formats if own == EXCEL or "%M" in own]
        has_clock = np.array(pc.match_substring(text, ":"))
        if not has_clock.any() and np.isnan(read_stated(text, timed)[0]).all():
            refuse_first(known, "has no time of day")
        if (days := self._midnights.get(column, set())) is not None:
            dated = written[known]
            self._midnights[column] = days | set(dated) if _at_midnight(dated).all() else None
        zoned = ~np.isnan(offset)
        instants: Times = written - np.nan_to_num(offset).astype("timedelta64[s]")
        if self._timezone:
            # The hour that repeats in autumn is taken as standard time.
            local = pd.DatetimeIndex(written[~zoned]).tz_localize(
                self._timezone, np.zeros((~zoned).sum(), bool), nonexistent="shift_forward"
            )
            instants[~zoned] = local.tz_convert(None).to_numpy()
        else:
            self.zoned.update(np.unique(zoned[known]).tolist())
        return instants

    def utc_offsets(self, text: pa.StringArray) -> NDArray[np.timedelta64]:
        """How far the hospital's clock is ahead of each of the `instants`."""
        if not self._timezone:
            return np.nan_to_num(self._parse(text)[1]).astype("timedelta64[s]")
        utc = pd.DatetimeIndex(self.instants(text))
        local = utc.tz_localize("UTC").tz_convert(self._timezone).tz_localize(None)
        return (local - utc).fillna(pd.Timedelta(0)).to_numpy("timedelta64[s]")

    def _parse(self, text: pa.StringArray) -> tuple[Times, Floats]:
        """The time as written, and its zone's offset in seconds or NaN."""
        text = pc.if_else(is_blank(text), None, text)
        if not self._formats:
            return self._parse_usual(text)
        written, offset = read_stated(text, self._formats)
        left = np.isnan(written)
        # Any other spelling but ISO's might be a mistyped one, with day and month swapped.
        self._refuse_unread(
            text, left & ~np.array(pc.match_substring_regex(text.fill_null(""), _ISO_DAY))
        )
        iso, iso_offset = self._parse_usual(pc.if_else(left, text, None))
        times = np.where(left, iso, written.astype("datetime64[s]"))
        return times, np.where(left, iso_offset, offset)

    def _refuse_unread(self, text: pa.StringArray, unread: NDArray[np.bool_]) -> None:
        for position in np.flatnonzero(unread & np.array(text.is_valid()))[:1].tolist():
            remedy = format_remedy(text.slice(position, 1), self._formats)
            usual = "write it like 2024-01-31 14:30, or give its `format:` in the mapping"
            raise CellError(position, f"is not a date that can be read; {remedy or usual}")

    def _parse_usual(self, text: pa.StringArray) -> tuple[Times, Floats]:
        with suppress(pa.ArrowInvalid):
            iso = np.array(text.cast(pa.timestamp("us"))).astype("datetime64[s]")
            return iso, np.full(len(text), np.nan)
        parts = pc.extract_regex(pc.utf8_upper(text), _PARTS).flatten()
        date, clock, half, zone = (part.fill_null("") for part in parts)
        dates = pc.utf8_lower(date).dictionary_encode()
        distinct, which = dates.dictionary.to_pylist(), np.array(dates.indices)
        days = {
            order: np.array([_midnight(date, order, self._short_year) for date in distinct])[which]
            for order in self._orders
        }
        midnight, self._orders = settle(days, _REMEDY)
        self._refuse_unread(text, np.isnan(midnight))
        offset = -_seconds(pc.replace_substring_regex(zone, "[A-Z:]", ""), "%z")
        offset[np.array(pc.utf8_is_alpha(zone))] = 0
        return (midnight + _time_of_day(clock, half)).astype("datetime64[s]"), offset


def _time_of_day(clock: pa.StringArray, half: pa.StringArray) -> Floats:
    clock = pc.replace_substring_regex(clock, "[.,].*", "")
    seconds = np.fmax(_seconds(clock, "%H:%M:%S"), _seconds(clock, "%H:%M"))
    seconds[np.array(pc.equal(clock, ""))] = 0
    # 24:30 stays unread: some programs mean the start of the day by it, and others its end.
    seconds[np.array(pc.is_in(clock, pa.array(["24:00", "24:00:00"])))] = 24 * _HOUR
    am, pm = (np.array(pc.equal(half, letter)) for letter in "AP")
    refuse_first(np.isnan(seconds) | (am & (seconds >= 13 * _HOUR)), "is not a time of day")
    return np.where(am | pm, seconds % (12 * _HOUR) + 12 * _HOUR * pm, seconds)


def _seconds(text: pa.StringArray, layout: str) -> Floats:
    """From the midnight that strptime assumes, or NaN."""
    times = np.array(pc.strptime(text, layout, "s", error_is_null=True))
    return np.asarray((times - np.datetime64("1900-01-01")) / np.timedelta64(1, "s"))


@lru_cache(maxsize=200_000)
def _midnight(date: str, order: str, short_year: str) -> float:
    """Seconds from 1970 to the date, or NaN."""
    date = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", date)
    date = re.sub(r"(?<=\d)(st|nd|rd|th)\b|^(mon|tue|wed|thu|fri|sat|sun)[a-z]*", "", date)
    words = " ".join(re.findall(r"\d+|[^\W\d]+", date))
    for layout in ("%Y %m %d", *_ORDERS[order], *_NAMED_MONTHS, short_year):
        with suppress(ValueError):
            return (datetime.strptime(words, layout) - datetime(1970, 1, 1)).total_seconds()
    return np.nan
