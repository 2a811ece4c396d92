import re
from datetime import datetime

import pyarrow as pa
import pytest

from rra_ray import UserError
from rra_ray.config.table import Spelling
from rra_ray.data.tables.cells import CellError
from rra_ray.data.tables.times import TimeParser

TIME = r"\d{4}-\d\d-\d\d \d\d:\d\d"
WRITERS = {
    "oracle": lambda time: f"{time:%d-%b-%y %H.%M.%S}".upper(),
    "oracle timestamp": lambda time: f"{time:%d-%b-%y %I.%M.%S}.000000000 {time:%p}".upper(),
    "hl7": lambda time: f"{time:%Y%m%d%H%M%S}",
    "hl7 minutes": lambda time: f"{time:%Y%m%d%H%M}",
    "excel": lambda time: f"{(time - datetime(1899, 12, 30)).total_seconds() / 86_400:.6f}",
}


def instants(formats, *texts):
    return TimeParser(None, None, formats).instants(pa.array(texts)).tolist()


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_the_line_that_the_refusal_shows_gives_the_clean_dataset(export, write):
    clean = export.prepare().manifest.fingerprint
    for name in ("stays.csv", "vitals.csv"):
        export.edit(name, TIME, lambda cell: write(datetime.fromisoformat(cell[0])))
    with pytest.raises(UserError, match="row 2, column icu_in") as refusal:
        export.prepare()
    line = re.search("`(format: .*)`", str(refusal.value))[1]
    export.edit("mapping.yaml", "\nstays:", f"\n{line}\nstays:")
    assert export.prepare().manifest.fingerprint == clean


def test_offsets_may_differ_and_leave_the_day_as_written():
    parser = TimeParser(None, None, ["%Y%m%d%H%M%S%z"])
    cells = pa.array(["20230502001000+0200", "20230102231000-0530", "NULL"])
    utc = [datetime(2023, 5, 1, 22, 10), datetime(2023, 1, 3, 4, 40), None]
    assert parser.instants(cells).tolist() == utc
    assert parser.dates(cells).tolist() == [datetime(2023, 5, 2), datetime(2023, 1, 2), None]


@pytest.mark.parametrize(
    ("layout", "cell"),
    [
        ("%Y%m%d%H%M%S", "202305020710"),
        ("%Y%m%d%H%M%S", "20230230071000"),
        ("%d/%m/%Y %H:%M", "01/13/2024 10:00"),
        ("%d/%m/%Y %H:%M", "now"),
        ("%Y%m%d", "20230502"),
        ("excel", "1951"),
        ("excel", "20230502"),
    ],
)
def test_a_cell_that_does_not_fit_is_not_read_some_other_way(layout, cell):
    with pytest.raises(CellError):
        instants([layout], cell)


def test_a_birth_year_of_two_digits_is_refused(export):
    export.edit("stays.csv", "1951-04-23", "220423")
    export.edit("mapping.yaml", "\nstays:", '\nformat: "%y%m%d"\nstays:')
    with pytest.raises(UserError, match=r"column born: '220423' has no century"):
        export.prepare()


@pytest.mark.parametrize("layout", ["DD-MON-RR", "%Y-%M-%d", "%Y%m%d %I%M", "%Y%m%d %H%m", "%H:%M"])
def test_a_format_that_would_lose_a_part_is_refused(layout):
    with pytest.raises(UserError, match="neither `excel` nor a format"):
        Spelling.parse({"format": layout}, "mapping")
