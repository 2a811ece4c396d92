import subprocess
import sys

import pytest

from rra_ray import UserError, prepare
from tests.data.made_up_mimic import HEART_RATE, Stay, at, chart, tables, write


@pytest.fixture
def frames():
    rows = [chart(HEART_RATE, at(2, f"{hour}:10"), 60.5 + hour) for hour in range(20)]
    rows.append(chart(HEART_RATE, at(3, "09:00"), 77, stay=None))
    return tables([Stay(1, facts={"dod": at(9)}), Stay(2, patient=2)], rows)


def run(folder):
    return prepare("mimic3", folder, out=folder.parent / "dataset").manifest


@pytest.mark.parametrize("suffix", [".csv.gz", ".parquet"])
def test_every_format_and_letter_case_gives_the_same_stays(tmp_path, frames, suffix):
    upper = {name.upper(): table.rename(columns=str.upper) for name, table in frames.items()}
    plain = run(write(tmp_path / "plain", frames))
    assert plain.coverage["heart_rate"].hours == 21
    assert run(write(tmp_path / "données brutes", upper, suffix)) == plain


def test_tables_of_unused_channels_and_filters_are_not_needed(tmp_path, frames):
    del frames["labevents"], frames["diagnoses_icd"]
    frames["admissions"] = frames["admissions"].drop(columns=["admittime", "admission_type"])
    raw = write(tmp_path / "raw", frames)
    dataset = prepare("mimic3", raw, out=tmp_path / "out", cohort="all", channels="heart_rate")
    assert dataset.manifest.stays == 2


def test_a_missing_table_is_named(tmp_path, frames):
    del frames["labevents"]
    with pytest.raises(UserError, match="raw has no table labevents"):
        run(write(tmp_path / "raw", frames))


def test_a_missing_column_is_named(tmp_path, frames):
    del frames["chartevents"]["valuenum"]
    with pytest.raises(UserError, match=r"chartevents\.csv has no column 'valuenum'"):
        run(write(tmp_path / "raw", frames))


@pytest.mark.parametrize(
    ("table", "column"), [("chartevents", "charttime"), ("icustays", "intime")]
)
def test_an_unreadable_date_is_placed(tmp_path, frames, table, column):
    frames[table][column] = frames[table][column].astype(str)
    frames[table].loc[1, column] = "2150-02-30 10:00:00"
    with pytest.raises(UserError, match=rf"{table}\.csv, row 3, column {column}: '2150-02-30"):
        run(write(tmp_path / "raw", frames))


def test_rows_are_numbered_across_blocks(tmp_path, frames, monkeypatch):
    monkeypatch.setattr("rra_ray.data.tables.file._BLOCK_BYTES", 300)
    frames["chartevents"] = frames["chartevents"].astype({"valuenum": str})
    frames["chartevents"].loc[18, "valuenum"] = "high"
    with pytest.raises(UserError, match="row 20, column valuenum: 'high' is not a number"):
        run(write(tmp_path / "raw", frames))


def test_contradicting_rows_are_refused(tmp_path):
    with pytest.raises(UserError, match="row 3, column icustay_id: '1' is in an earlier row"):
        run(write(tmp_path / "raw", tables([Stay(1), Stay(1, at(5), at(7))])))


def test_a_stay_without_its_patient_is_refused(tmp_path, frames):
    frames["patients"] = frames["patients"][:1]
    with pytest.raises(UserError, match="row 3, column subject_id: '2' is not in patients"):
        run(write(tmp_path / "raw", frames))


@pytest.mark.parametrize("copies", [1, 1000])
@pytest.mark.parametrize("suffix", [".csv.gz", ".parquet"])
def test_a_truncated_file_is_named(tmp_path, frames, suffix, copies):
    frames["chartevents"] = frames["chartevents"].loc[frames["chartevents"].index.repeat(copies)]
    file = write(tmp_path / "raw", frames, suffix) / f"chartevents{suffix}"
    file.write_bytes(file.read_bytes()[:-40])
    with pytest.raises(UserError, match=f"chartevents{suffix} is damaged or cut short"):
        run(file.parent)
    assert [path.name for path in tmp_path.iterdir()] == ["raw"]


@pytest.mark.parametrize("fault", ["1,1\n", "1,1,220045,soon,80,80,\n"])
def test_a_fault_met_while_reading_ahead_ends_the_command_cleanly(tmp_path, frames, fault):
    file = write(tmp_path / "raw", frames) / "chartevents.csv"
    good = file.read_text().split("\n", 1)[1]
    with file.open("a") as text:
        text.writelines([good * 9000, fault, good * 40_000])
    command = [sys.executable, "-c", "from rra_ray.cli import main; main()", "prepare", "mimic3"]
    done = subprocess.run(
        [*command, file.parent, "--out", tmp_path / "out"],
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith(f"Error: {file}, row {21 * 9001 + 2}")
