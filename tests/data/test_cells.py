from datetime import datetime

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rra_ray.data.tables.cells import CellError
from rra_ray.data.tables.numbers import NumberParser
from rra_ray.data.tables.times import TimeParser

LAYOUTS = [
    *("%Y-%m-%dT%H:%M:%S.%f", "%Y/%m/%d %H:%M:%S", "%Y%m%d %H:%M:%S", "%d.%m.%Y %H:%M:%S"),
    *("%m/%d/%Y %I:%M:%S %p", "%m/%d/%y %H:%M:%S", "%d-%b-%y %H:%M:%S", "%d%b%Y:%H:%M:%S"),
    "%A, %B %d, %Y %I:%M:%S%p",
]


def instants(*texts, order=None, timezone=None):
    return TimeParser(order, timezone).instants(pa.array(texts)).tolist()


@pytest.mark.parametrize("layout", LAYOUTS)
@given(st.datetimes(datetime(1970, 1, 1), datetime(2068, 1, 1)))
def test_a_time_survives_each_spelling(layout, time):
    telling = datetime(2024, 1, 31, 12, 5)
    read = instants(time.strftime(layout), telling.strftime(layout), "", "NULL")
    assert read == [time.replace(microsecond=0), telling, None, None]


def test_day_and_month_are_never_guessed():
    with pytest.raises(CellError, match="ambiguous; set `dates:`"):
        instants("01/02/2024 10:00")
    assert instants("01/02/2024 10:00", order="day_first") == [datetime(2024, 2, 1, 10)]
    with pytest.raises(CellError, match="unlike others"):
        instants("31/01/2024 10:00", "01/31/2024 10:00")


def test_a_short_year_comes_last_unless_it_is_said_to_come_first():
    assert instants("24-Jan-15 10:00") == [datetime(2015, 1, 24, 10)]
    assert instants("24-Jan-15 10:00", order="year_first") == [datetime(2024, 1, 15, 10)]


@pytest.mark.parametrize(
    ("local", "utc"),
    [("2024-03-31 02:30", "2024-03-31 01:00"), ("2024-10-27 02:30", "2024-10-27 01:30")],
)
def test_the_hours_that_clocks_skip_and_repeat(local, utc):
    assert instants(local, timezone="Europe/Berlin") == [datetime.fromisoformat(utc)]


def test_an_order_shown_by_one_batch_holds_for_the_next():
    parser = TimeParser(None, None)
    parser.instants(pa.array(["01/31/2024 10:00"]))
    assert parser.instants(pa.array(["01/02/2024 10:00"])).tolist() == [datetime(2024, 1, 2, 10)]


def test_zones_become_utc():
    texts = ["2024-07-01T12:00Z", "2024-07-01 14:00:00+02:00", "2024-07-01 06:30 -0530"]
    read = instants(*texts, "2024-07-01 08:00", timezone="America/New_York")
    assert set(read) == {datetime(2024, 7, 1, 12)}


@pytest.mark.parametrize(
    "text",
    [
        "45306.35",
        "2024-01-31",
        "2024-01-31 10:00 EST",
        "10:00",
        "2024-01-31 24:30",
        "2024-01-31 14:00 AM",
    ],
)
def test_what_is_not_an_instant_is_refused(text):
    with pytest.raises(CellError):
        instants(text)


@pytest.mark.parametrize(
    ("delimiter", "texts", "expected"),
    [
        (",", ["7.385", "1e3", "n/a", "<5"], [7.385, 1000, np.nan, np.inf]),
        (",", ["1,234.5", "1,234"], [1234.5, 1234]),
        (";", ["36,6", "7,385", "1.234", "\u22122"], [36.6, 7.385, 1234, -2]),
        (";", ["36.6", "7.385"], [36.6, 7.385]),
    ],
)
def test_numbers_follow_the_mark_that_their_file_shows(delimiter, texts, expected):
    np.testing.assert_array_equal(NumberParser(None, delimiter)(pa.array(texts)), expected)


@pytest.mark.parametrize(
    ("delimiter", "text"), [(";", "1.234"), ("\t", "1.200"), (";", "7,385"), (",", "1,234")]
)
def test_a_mark_that_could_be_either_is_refused(delimiter, text):
    with pytest.raises(CellError, match="ambiguous; set `decimal"):
        NumberParser(None, delimiter)(pa.array([text, "80"]))
