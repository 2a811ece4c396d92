"""Tables that are no single file, and times that are no clock's."""

import re

import pandas as pd
import pyarrow as pa
import pytest

from rra_ray import UserError, prepare
from rra_ray.analysis.outside_scores import read_scores
from rra_ray.config.yaml_file import read_yaml
from rra_ray.data.tables.file import TableFile, locate_table
from tests.data.made_up_export import EXAMPLES

STAYS = pd.DataFrame(
    {"stay": ["a", "b"], "patient": "p", "y": [1, 0], "age": [50, 51], "hours": [3.5, 100]}
)
VITALS = pd.DataFrame(
    {"stay": list("aaabb"), "t": [0.5, 2.25, 3.75, -1, 99.5], "hr": range(60, 65)}
)


def in_parts(frame, folder):
    folder.mkdir()
    (folder / "_SUCCESS").touch()
    frame[:2].to_parquet(folder / "part-0.parquet")
    frame[2:].to_parquet(folder / "part-1.snappy.parquet")
    return folder


@pytest.mark.parametrize("form", ["pandas", "arrow", "parts"])
def test_any_form_of_the_tables_gives_the_files_dataset(export, tmp_path, form):
    mapping = read_yaml(EXAMPLES / "table/mapping.yaml")
    for table in (mapping["stays"], *mapping["measurements"], mapping["diagnoses"]):
        frame = pd.read_csv(EXAMPLES / "table" / table["file"], dtype="str")
        parts = in_parts(frame, tmp_path / table["file"][:-4])
        table["file"] = {"pandas": frame, "arrow": pa.table(frame), "parts": parts}[form]
    manifest = prepare("table", mapping, out=tmp_path / "out").manifest
    assert manifest.fingerprint == export.prepare().manifest.fingerprint
    assert "E01" not in manifest.model_dump_json()


@pytest.mark.parametrize("form", ["frame", "parts"])
def test_every_option_that_names_a_table_takes_one(export, tmp_path, form):
    frame = pd.DataFrame({"label": [1, 0, 1], "split": ["train", "train", "test"], "frailty": 4.5})
    frame.index = pd.Index(["E03", "E04", "E05"], name="stay_id")
    tables = {"labels": frame[["label"]], "split": frame[["split"]], "extra": frame[["frailty"]]}
    if form == "parts":
        tables = {name: in_parts(table, tmp_path / name) for name, table in tables.items()}
    stays = export.stays(**tables, covariates=["frailty"], label_meaning="made up")
    assert pd.DataFrame(stays).T[frame.columns].values.tolist() == [
        [1, "development", 4.5],
        [0, "development", 4.5],
        [1, "test", 4.5],
    ]
    ids = frame.index.to_series()
    assert list(read_scores(locate_table(tables["extra"], "scores"), ids, ids, [])) == ["frailty"]


def test_parts_may_differ_in_type_and_take_columns_from_their_folders(tmp_path):
    for site, cells in {"007": [1, 2], "B": [2.5, None], "C": [None]}.items():
        (tmp_path / f"site={site}").mkdir()
        pd.DataFrame({"x": cells}).to_parquet(tmp_path / f"site={site}/0.parquet")
    rows = TableFile(tmp_path, ["site", "x"]).read()
    assert list(rows.text("site")) == ["007", "007", "B", "B", "C"]
    assert list(rows.text("x")) == ["1", "2", "2.5", "", ""]
    pd.DataFrame({"y": [1]}).to_parquet(tmp_path / "site=B/1.parquet")
    with pytest.raises(UserError, match="differ in the column 'x'"):
        TableFile(tmp_path, ["site"])


def test_a_frames_fault_is_named_by_its_position():
    table = locate_table(pd.DataFrame({"x": [1, "high"]}), "extra")
    with pytest.raises(UserError, match="the extra frame, row 1, column x: 'high' is not a number"):
        TableFile(table, ["x"]).read().numbers("x")


def without_clocks(tmp_path, stays=(), vitals=(), cohort="{}", **keys):
    own = {"file": STAYS, "stay_id": "stay", "patient_id": "patient", "label": "y", "age": "age"}
    readings = {"file": VITALS, "stay_id": "stay", "time": "t", "time_unit": "hours"}
    mapping = {"labels": "supplied", "label_meaning": "made up", "stays": own | dict(stays)}
    mapping["measurements"] = readings | {"channels": {"heart_rate": "hr"}} | dict(vitals)
    mapping = {key: value for key, value in (mapping | keys).items() if value is not None}
    (tmp_path / "cohort.yaml").write_text(cohort)
    return prepare("table", mapping, out=tmp_path / "out", hours=4, cohort=tmp_path / "cohort.yaml")


FIRST = [[60, None, 61, 62], [None] * 4]
LAST = [[60, None, 61, None], [None, None, None, 64]]
CLOCK = {"file": STAYS.assign(start=["2024-01-01 09:30", "2024-03-01 10:00"]), "intime": "start"}
LENGTH = {"outtime": "hours", "time_unit": "hours"}


@pytest.mark.parametrize(
    ("stays", "vitals", "window", "expected"),
    [
        ({}, {}, "first", FIRST),
        ({}, {"file": VITALS.assign(t=VITALS["t"] * 60), "time_unit": "Minutes"}, "first", FIRST),
        (CLOCK, {}, "first", FIRST),
        (LENGTH, {}, "last", LAST),
        (CLOCK | LENGTH, {}, "last", LAST),
    ],
)
def test_times_may_count_from_admission(tmp_path, stays, vitals, window, expected):
    dataset = without_clocks(tmp_path, stays, vitals)
    assert dataset.read()["heart_rate"].to_pylist() == expected
    assert dataset.manifest.recipe["cohort"]["window"] == window


def test_a_mapping_needs_no_measurements(tmp_path):
    dataset = without_clocks(tmp_path, measurements=None)
    assert (dataset.manifest.channels, dataset.manifest.hours) == ((), 1)
    assert dataset.read()["age"].to_pylist() == [50, 51]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vitals": {"time_unit": None}}, "without stays.intime"),
        ({"vitals": {"patient_id": "patient"}}, "map stay_id alone"),
        ({"vitals": {"file": VITALS.assign(t=pd.Timedelta("1h"))}}, "t holds duration"),
        ({"stays": {"outtime": "hours"}}, "outtime needs intime"),
        ({"stays": {"death_time": "hours", "time_unit": "hours"}}, "death_time needs outtime"),
        ({"stays": {"file": [1, 2]}}, "stays.file: give a path or a data frame"),
        ({"stays": {"age": None}, "measurements": None}, "nothing to read"),
        ({"labels": "derived"}, "derived labels need stays.intime"),
        ({"cohort": "window: last"}, "last hours, the mapping needs stays.outtime"),
        ({"cohort": "min_stay_hours: 2"}, "needs stays.outtime"),
        ({"cohort": "first_stay_only: true"}, "needs stays.intime"),
    ],
)
def test_what_needs_a_time_is_refused_without_it(tmp_path, options, message):
    with pytest.raises(UserError, match=re.escape(message)):
        without_clocks(tmp_path, **options)
