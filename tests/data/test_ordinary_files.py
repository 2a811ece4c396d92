"""Exports and cohort files as people save them: the clean result, or the cause of a refusal."""

import csv
import re
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from rra_ray import Dataset, UserError
from rra_ray.cli import main
from rra_ray.config.cohort import Codes
from rra_ray.data.tables.file import TableFile
from tests.data.made_up_export import FILES, Export

HABITS = st.fixed_dictionaries(
    {
        "encoding": st.sampled_from(["utf-8", "utf-8-sig"]),
        "delimiter": st.sampled_from(",;\t|"),
        "lineterminator": st.sampled_from(["\n", "\r\n", "\r"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "title": st.sampled_from([[], [["ICU export, é"], []], [["Two\nlines", ""]]]),
        "name": st.sampled_from([str, str.upper, lambda name: name.title().replace("_", " \n")]),
        "date": st.sampled_from(["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d-%b-%Y"]),
        "clock": st.sampled_from([" %H:%M", "T%H:%M:%S", " %I:%M %p"]),
        "mark": st.sampled_from(".,"),
        "id": st.sampled_from(["{}", "'{}", '="{}"']),
        "empty_rows": st.booleans(),
    }
)


def respelt(cell, habits):
    if re.match(r"\d{4}-", cell):
        layout = habits["date"] + habits["clock"] * (":" in cell)
        return datetime.fromisoformat(cell).strftime(layout)
    if re.fullmatch(r"0\d+", cell):
        return habits["id"].format(cell)
    return cell.replace(".", habits["mark"]) if cell[:1].isdigit() else cell


def resave(file, habits):
    header, *rows = csv.reader(file.read_text().splitlines())
    with file.open("w", encoding=habits["encoding"], newline="") as text:
        dialect = {key: habits[key] for key in ("delimiter", "lineterminator", "quoting")}
        # Older Pythons quote only the line breaks that are in the terminator.
        csv.writer(text, **dialect | {"quoting": csv.QUOTE_ALL}).writerows(
            [*habits["title"], map(habits["name"], header)]
        )
        writer = csv.writer(text, **dialect)
        for row in rows:
            writer.writerow(respelt(cell, habits) for cell in row)
            writer.writerows([[], [""] * len(row)] * habits["empty_rows"])


@settings(max_examples=8)
@given(st.tuples(*[HABITS] * len(FILES)))
def test_any_mix_of_habits_gives_the_clean_result(clean, habits):
    with TemporaryDirectory() as folder:
        export = Export(Path(folder))
        for name, own in zip(FILES, habits, strict=True):
            resave(export.folder / name, own)
        line = ["prepare", "table", str(export.folder), "--out", f"{folder}/mes données"]
        result = CliRunner().invoke(main, line)
        assert result.exit_code == 0, result.output
        assert Dataset(line[-1]).manifest == clean


@pytest.mark.parametrize("text", ["a,b", "a,b\n", "Title\r\na;b", '\ufeff"a","b"'])
def test_a_header_alone_is_a_table_without_rows(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    assert len(TableFile(tmp_path / "t.csv", ["a", "b"]).read()) == 0


@pytest.mark.parametrize(
    "edits",
    [
        [("stays.csv", r",(\w+)(?=,|\n)", r', "\1"')],
        [("stays.csv", ",,", ",1970-01-01,")],
        [("labs.csv", "GLU", "50931.0"), ("mapping.yaml", "GLU", "50931")],
        [
            ("stays.csv", ",,", ",alive,"),
            ("mapping.yaml", "  sex:", "  recode: {died: {alive: null}}\n  sex:"),
        ],
        [("mapping.yaml", "\nstays:", "\ntimezone: europe/berlin\nstays:")],
    ],
)
def test_another_spelling_gives_the_clean_result(export, clean, edits):
    for edit in edits:
        export.edit(*edit)
    assert export.prepare().manifest.fingerprint == clean.fingerprint


@pytest.mark.parametrize(
    ("name", "pattern", "replacement", "message"),
    [
        ("stays.csv", r"(?s)\n.*", "", "has a header and no stays"),
        ("labs.csv", r"(?s)\n.*", "", "has a header and no readings"),
        ("diagnoses.csv", r"(?s)\n.*", "", "has a header and no codes"),
        ("stays.csv", ",,6,", ",,1e99,", "row 2, column sofa: '1e99' is beyond the limit"),
        ("mapping.yaml", "high: 700", "high: 1e99", r"crp\.high is 1e\+99"),
        ("stays.csv", "1951-04-23", "23-Apr-22", "row 2, column born: .* has no century"),
        ("vitals.csv", r"\A", "Title\n" * 51, "at most 50 lines of title"),
        ("vitals.csv", "temp", "temp" + ",unused" * 20_000, "does not end within 100,000 bytes"),
        ("stays.csv", r"\n", ',"note\n', "row 1, column note.* opens a quote"),
        ("mapping.yaml", "mmol/L", "mmol/L, values: {HI: 30, hi: 20}", "match the same cells"),
        ("mapping.yaml", "\nstays:", "\nlabel_meaning: sepsis\nstays:", "would be ignored"),
        ("mapping.yaml", "\nstays:", "\ntransfer_minutes: never\nstays:", "need transfers joined"),
    ],
    ids=lambda value: value[:20],
)
def test_a_doubt_is_refused_and_the_earlier_dataset_kept(
    export, name, pattern, replacement, message
):
    earlier = export.prepare()
    export.edit(name, pattern, replacement)
    line = ["prepare", "table", str(export.folder), "--out", str(earlier.path)]
    result = CliRunner().invoke(main, line)
    assert result.exit_code == 1
    assert re.search(message, result.stderr, re.DOTALL)
    assert Dataset(earlier.path).manifest == earlier.manifest


def test_a_quote_that_outruns_a_block_is_named(export, monkeypatch):
    monkeypatch.setattr("rra_ray.data.tables.file._BLOCK_BYTES", 100)
    with pytest.raises(UserError, match="opens a quote that it never closes"):
        export.edit("stays.csv", "6,Medical", '6,"Medical').prepare()


def test_an_age_is_in_years_and_may_be_hidden_as_300(export):
    export.edit("mapping.yaml", "  birth_date: born\n", "").map_column("age", 50, E01=300.4, E02=89)
    assert export.stays()["E01"]["age"] == 90
    with pytest.raises(UserError, match="'999' is not an age in years"):
        export.edit("stays.csv", r"300\.4", "999").prepare()


@pytest.mark.parametrize(("born", "age"), [("0001-01-01", None), ("1900-01-01", 90)])
def test_a_placeholder_birth_gives_no_age(export, born, age):
    assert export.edit("stays.csv", "1951-04-23", born).stays()["E01"]["age"] == age


@pytest.mark.parametrize(
    ("medical", "surgical", "read"),
    [("no", "None", {"no", "None"}), ("+", "-", {"+", "-"}), ("EU", "NA", {"EU", None})],
)
def test_a_category_is_kept_or_said_to_be_blank(export, medical, surgical, read):
    export.edit("stays.csv", "Medical", medical).edit("stays.csv", "Surgical", surgical)
    dataset = export.prepare()
    assert set(dataset.read()["ward"].to_pylist()) == read
    assert any("'NA' is read as a blank" in n for n in dataset.manifest.notes) == (None in read)


def with_parquet_stays(export, column, cells):
    stays = pa.table(pd.read_csv(export.folder / "stays.csv", dtype=str).drop(columns=column))
    pq.write_table(stays.append_column(column, cells), export.folder / "stays.parquet")
    return export.edit("mapping.yaml", r"stays\.csv", "stays.parquet")


@pytest.mark.parametrize(
    ("cells", "read"),
    [
        (pa.array(["ICU"] * 8, pa.string_view()), "ICU"),
        (pa.array([7.0] * 8).cast(pa.float16()), "7"),
        (pa.array([Decimal(7)] * 8, pa.decimal128(38, 10)), "7"),
    ],
)
def test_each_parquet_type_reads_as_its_text(export, cells, read):
    assert with_parquet_stays(export, "ward", cells).stays()["E01"]["ward"] == read


@pytest.mark.parametrize("cells", [pa.array([[1]] * 8), pa.array([bytes(16)] * 8, pa.uuid())])
def test_another_parquet_type_is_refused(export, cells):
    with pytest.raises(UserError, match=r"ward holds .*; save it as text"):
        with_parquet_stays(export, "ward", cells).prepare()


def test_a_decimal_comma_does_not_apply_to_parquets_numbers(export):
    with_parquet_stays(export, "sofa", pa.array([1.125] * 8))
    export.edit("mapping.yaml", "\nstays:", "\ndecimal: comma\nstays:")
    for name in ("vitals.csv", "labs.csv"):
        export.edit(name, r"(\d+)\.(\d)", r'"\1,\2"')
    assert export.stays()["E01"]["sofa"] == 1.125


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffexclude_diagnoses: {icd10: [I25]}\r\nchannels: [heart_rate, glucose]\r\n",
        "exclude_diagnoses:\n  icd9:\n  icd10: i25.x\nchannels: Heart_Rate, GLUCOSE",
        "exclude_diagnoses: {icd10: [I20.x \u2013 I25*]}\nchannels: heart_rate,glucose",
    ],
)
def test_a_cohort_file_reads_alike_however_it_is_typed(export, text):
    dataset = export.prepare(cohort=export.cohort(text))
    assert dataset.read()["stay_id"].to_pylist() == ["E01", "E02", "E04", "E05", "E07"]
    assert [channel.name for channel in dataset.manifest.channels] == ["heart_rate", "glucose"]


@pytest.mark.parametrize("code", [38, "38.9", "1-139"])
def test_an_icd9_code_without_its_zeros_is_refused(code):
    with pytest.raises(UserError, match="may have lost leading zeros"):
        Codes.parse({"icd9": [code]}, "cohort")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("exclude_diagnoses: {icd10: I10 I25}", "is not a code"),
        ("exclude_diagnoses: {icd9: [401]}", "lists no icd10 codes, and the source has no others"),
        ("horizon_days: 30 days", "neither `hospital_stay` nor a whole number from 1 to 3650"),
        ("window_hours: 721", "less than or equal to 720"),
    ],
)
def test_a_cohort_file_that_would_mislead_is_refused(export, text, message):
    with pytest.raises(UserError, match=message):
        export.prepare(cohort=export.cohort(text))
