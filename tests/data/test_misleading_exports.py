"""Exports whose every cell can be read, and which would still give a wrong label or value."""

import re
from itertools import permutations

import pandas as pd
import pytest

from rra_ray import UserError, prepare
from rra_ray.config.cohort import Cohort
from rra_ray.data.sources.padded_dates import review_padding
from rra_ray.data.tables.file import TableFile


def column_of(export, cells):
    """The covariate sofa, with `cells` in turn."""
    turn = iter(cells * 8)
    return export.edit("stays.csv", r"(?m)\d+(?=,\w+$)", lambda _: next(turn))


@pytest.mark.parametrize("mark", ",;\t|")
@pytest.mark.parametrize(("telling", "urine"), [('"37,5"', 1200), ("37.5", 1.2)])
def test_any_cell_of_a_file_settles_its_decimal_mark(tmp_path, monkeypatch, mark, telling, urine):
    monkeypatch.setattr("rra_ray.data.tables.file._BLOCK_BYTES", 40)
    lines = [("urine", "temp"), *[("1.200", "37")] * 12, ("1.200", telling)]
    (tmp_path / "t.csv").write_text("".join(mark.join(line) + "\n" for line in lines))
    for columns in permutations(lines[0]):
        batches = TableFile(tmp_path / "t.csv", columns).scan()
        read = [{name: rows.numbers(name) for name in columns} for rows in batches]
        assert len(read) > 1
        assert [value for batch in read for value in batch["urine"]] == [urine] * 13


@pytest.mark.parametrize(
    ("name", "pattern", "replacement", "message"),
    [
        ("stays.csv", "0017", "1E+11", r"'1E\+11' is an id that a spreadsheet has rounded"),
        ("stays.csv", "0042", "1.23E11", "a spreadsheet has rounded"),
        ("stays.csv", "F,,8", "M,,8", "row 3, column mrn: '0017' .* another sex"),
        ("stays.csv", "0108", "0042", "row 5, column mrn: '0042' .* another born"),
        ("stays.csv", r"\d\d:\d\d", "00:00:00", "column icu_in: .* has no time of day"),
        ("stays.csv", r"\d\d:\d\d(?=,19)", "23:59", "column icu_out: .* has no time of day"),
        ("stays.csv", "2024-", "2023-", "No measurement falls within any stay's window"),
        ("vitals.csv", r"\d\d:\d\d", "00:00", "vitals.csv: charted has no time of day"),
        ("stays.csv", "2024-01-15 08:30", "1970-01-01 01:00", "row 2, .* over 10 years from"),
        ("stays.csv", "2024-01-17 14:00", "2099-12-31 12:00", "row 2, .* over 10 years from"),
        ("vitals.csv", r"\d+(?=,[\d.]*\n)", "15", "'systolic' in .* unlike systolic_bp in mmHg"),
    ],
)
def test_a_misleading_export_is_refused(export, name, pattern, replacement, message):
    with pytest.raises(UserError, match=message):
        export.edit(name, pattern, replacement).prepare()


def test_ages_must_be_one_persons(export):
    export.edit("mapping.yaml", "  birth_date: born\n", "").map_column("age", 50, E02=55)
    assert export.stays()["E02"]["age"] == 55
    with pytest.raises(UserError, match=r"'0017' .* another my_age"):
        export.edit("stays.csv", ",55", ",81").prepare()


def test_diagnoses_are_not_shared_between_patients(export):
    export.map_column("admission_id", "E01")
    export.edit("mapping.yaml", r"(diagnoses\.csv,?\s+)stay_id", r"\1admission_id")
    with pytest.raises(UserError, match="'E01' belongs to several patients"):
        export.prepare()


def test_dates_of_death_are_not_taken_for_times(export):
    assert export.map_column("death_time").stays()["E04"]["outcome"] == "death"
    export.edit("stays.csv", r"(?m)^E0([357]).*,$", r"\g<0>2024-06-0\1 00:00")
    with pytest.raises(UserError, match="map it as death_date"):
        export.prepare()


def test_a_few_times_at_midnight_are_times(export):
    stays = export.edit("stays.csv", "08:30|06:00|13:15", "00:00").stays()
    assert stays["E01"]["outcome"] == "return"


@pytest.mark.parametrize("day", ["1899-12-31", "1930-01-01", "2000-01-01", "4712-12-31"])
def test_a_placeholder_death_is_a_blank_with_a_note(export, clean, day):
    manifest = export.edit("stays.csv", ",,", f",{day},").prepare().manifest
    assert manifest.fingerprint == clean.fingerprint
    assert manifest.notes == ("Placeholder dates in died, read as blanks: 6.",)


def test_a_lone_reading_before_the_window_is_only_noted(export):
    export.edit("vitals.csv", r"(?s)\nE01,2024-01-17.*", "")
    manifest = export.prepare(channels="heart_rate", hours=2).manifest
    assert manifest.unmeasured == manifest.stays
    assert manifest.notes[0].startswith("No measurement falls")


def test_a_saturation_may_be_a_fraction(export):
    export.edit("mapping.yaml", "heart_rate: pulse", "oxygen_saturation: pulse")
    stays = export.edit("vitals.csv", ",96,", ",0.96,").stays()
    assert stays["E01"]["oxygen_saturation"][-1] == pytest.approx(98)


def test_a_unit_that_only_many_stays_reveal_must_be_stated(export):
    export.edit("mapping.yaml", "systolic_bp: systolic", "weight: systolic")
    export.edit("vitals.csv", r"\d+(?=,[\d.]*\n)", "180")
    assert 180 in export.stays()["E01"]["weight"]
    rows = (f"X{n},X{n},2024-01-01 08:00,2024-01-02 09:00,,,,,\n" for n in range(30))
    with pytest.raises(UserError, match=r"unlike weight in kg.* lb"):
        export.edit("stays.csv", r"\Z", "".join(rows)).prepare()
    export.edit("mapping.yaml", "weight: systolic", "weight: {name: systolic, unit: kg}")
    assert 180 in export.stays()["E01"]["weight"]


@pytest.mark.parametrize(
    "cells",
    [
        ["55%", "30 %"],
        ["<0.01", "<0.01", "2"],
        ["72 kg", "80kg"],
        ["$120"],
        ["3d", "12", "4"],
        ["1.2 H", "0.4 L"],
        ["negative", "negative", "2.4"],
    ],
    ids="/".join,
)
def test_amounts_never_become_categories(export, cells):
    with pytest.raises(UserError, match=f"column sofa: '{re.escape(cells[0])}' is not a number"):
        column_of(export, cells).prepare()


@pytest.mark.parametrize(
    "cells",
    [["<65", ">=65"], ["3a", "3b", "4"], ["4 West", "5 West"], ["1", "2", "3", "3E"]],
)
def test_bands_and_names_stay_categories(export, cells):
    assert column_of(export, cells).prepare().manifest.static[-1].categories == tuple(cells)


def with_reports(export, name, header, rows):
    (export.folder / name).write_text("\n".join([f"{header},shown", *rows]))
    time = header.split(",")[1]
    return export.edit("mapping.yaml", f"time: {time}", f"time: {time}\n    reported: shown")


def test_a_result_counts_as_last_reported_by_the_windows_end(export):
    rows = [
        "0017,2024-01-16 06:00,CRP,10,2024-01-16 07:00",
        "0017,2024-01-16 06:00,CRP,20,2024-01-16 09:00",
        "0017,2024-01-16 06:00,CRP,30,2024-01-17 14:01",
        "0017,2024-01-17 08:00,CRP,40,",
        "0017,2024-01-17 13:00,CRP,50,2024-01-17 15:00",
        "0017,2024-01-17 13:00,GLU,5,2024-01-17 14:00",
    ]
    stay = with_reports(export, "labs.csv", "mrn,taken,test,result", rows).stays()["E01"]
    assert list(filter(None, stay["crp"])) == [20, 40]
    assert list(filter(None, stay["glucose"])) == [pytest.approx(90, abs=0.1)]


def test_a_later_panel_leaves_the_other_columns_of_a_wide_table(export):
    rows = [
        "E01,2024-01-16 09:00,80,120,37,2024-01-16 09:10",
        "E01,2024-01-16 09:00,,,38,2024-01-16 11:00",
    ]
    header = "encounter,charted,pulse,systolic,temp"
    stay = with_reports(export, "vitals.csv", header, rows).stays()["E01"]
    assert [list(filter(None, stay[own])) for own in ("heart_rate", "temperature")] == [[80], [38]]


@pytest.mark.parametrize(
    ("column", "taken", "shown"), [("taken", "00:00", "09:00"), ("shown", "06:00", "00:00")]
)
def test_neither_time_of_a_result_may_be_a_mere_date(export, column, taken, shown):
    stays = [("0017", "01-16"), ("0017", "01-17"), ("0017", "01-29"), ("0042", "02-04")]
    stays += [("0108", "02-21"), ("0233", "03-15"), ("0356", "05-07")]
    rows = [
        f"{mrn},2024-{day} {taken},{test},5,2024-{day} {shown}"
        for mrn, day in stays
        for test in ("GLU", "CRP")
    ]
    with pytest.raises(UserError, match=f"{column} has no time of day"):
        with_reports(export, "labs.csv", "mrn,taken,test,result", rows).prepare()


@pytest.mark.parametrize(
    ("pattern", "clock"), [(r"\d\d:\d\d", "12:00"), (r"\d\d:\d\d(?=,19)", "22:30")]
)
def test_dates_padded_with_any_time_cannot_join_a_return(export, pattern, clock):
    assert export.edit("stays.csv", pattern, clock).stays()["E01"]["outcome"] == "return"
    with pytest.raises(UserError, match="whether the stay E02 continues E01 or is a return"):
        export.edit("stays.csv", "2024-01-28", "2024-01-17").prepare()


def test_midnights_written_in_utc_are_noted_as_dates():
    days = pd.date_range("2024-03-01", periods=12, freq="7D", tz="Europe/Berlin")
    days = days.tz_convert(None)
    stays = pd.DataFrame({"intime": days, "outtime": days + pd.Timedelta(days=2)})
    stays = stays.assign(stay_id=range(12), timeline=0, merge_gap=pd.Timedelta(hours=1))
    assert "begins and ends at one time of day" in review_padding(stays, Cohort())[0]


@pytest.mark.parametrize("death", ["death_date", "death_time"])
def test_a_death_counts_if_only_its_flag_records_it(export, death):
    if death == "death_time":
        export.edit("mapping.yaml", "  death_date: died\n", "").map_column(death)
    export.map_column("died_in_hospital", "no", E01="yes", E03="yes", E05="yes")
    ends = {"E01": "2024-01-20 09:00", "E03": "2024-02-09 11:00", "E05": "2024-03-16 12:30"}
    stays = export.map_column("hospital_discharge", **ends).stays()
    assert stays["E03"]["outcome"] == "death"
    assert "E05" not in stays  # Died in the ICU.
    assert (stays["E01"]["outcome"], stays["E02"]["label"]) == ("return", 0)  # Came back.
    with pytest.raises(UserError, match=r"row 4, .* marks a death that has no date"):
        export.edit("stays.csv", ends["E03"], "").prepare()


def test_a_flagged_death_with_a_dated_discharge_follows_the_first_hours(export):
    export.edit("stays.csv", "03-16 12:30", "03-15 20:00").map_column("death_time")
    export.map_column("died_in_hospital", "no", E05="yes")
    export.map_column("hospital_discharge", "2024-06-25 10:00", E05="2024-03-15")
    assert export.stays(cohort="mortality")["E05"]["label"] == 1


def test_a_death_in_hospital_counts_if_its_flag_is_blank(export):
    export.map_column("died_in_hospital").map_column("hospital_discharge", "2024-06-25 10:00")
    stays = export.stays(cohort="mortality")
    assert [name for name, stay in stays.items() if stay["label"]] == ["E04", "E06"]


def test_the_first_hours_cannot_know_the_length_of_the_stay(export):
    export.edit("mapping.yaml", r"\[sofa\]", "[icu_out]")
    with pytest.raises(UserError, match="'icu_out' is not known at the end of the first hours"):
        export.prepare(cohort=export.cohort("window: first"))


def test_a_patients_reading_reaches_every_window_that_holds_it(tmp_path):
    """Otherwise its absence from one row's window would foretell the next row."""
    start, hour = pd.Timestamp("2024-01-01 08:30"), pd.Timedelta(hours=1)
    spans = {"a": (0, 4), "b": (0, 6), "c": (3, 4), "d": (20, 22)}
    stays = pd.DataFrame(
        {"id": name, "mrn": 1, "since": start + a * hour, "until": start + b * hour}
        for name, (a, b) in spans.items()
    )
    labs = pd.DataFrame({"mrn": 1, "pulse": range(60, 82)})
    labs["at"] = start + (labs["pulse"] - 59.5) * hour
    roles = {"stay_id": "id", "patient_id": "mrn", "intime": "since", "outtime": "until"}
    readings = {"patient_id": "mrn", "time": "at", "channels": {"heart_rate": "pulse"}}
    mapping = {"labels": "none", "transfer_minutes": "never", "made_up": True}
    mapping |= {"stays": {"file": stays, **roles}, "measurements": {"file": labs, **readings}}
    read = prepare("table", mapping, hours=4, out=tmp_path / "out").read()["heart_rate"]
    assert [list(filter(None, own)) for own in read.to_pylist()] == [
        *([60, 61, 62, 63], [62, 63, 64, 65], [63], [80, 81])
    ]
