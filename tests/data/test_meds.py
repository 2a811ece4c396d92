"""`prepare meds`, on made-up events and against the MIMIC-IV demo's own tables."""

import itertools

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rra_ray import UserError, prepare
from rra_ray.data.channels import CONCEPTS
from rra_ray.data.split import assign_splits
from rra_ray.study.uses import split_name, whole_name
from tests.data import made_up_meds as meds
from tests.data.made_up_meds import PULSE, event

MIMIC_ID = 10_000_001
LATE_TABLES = ("labevents", "inputevents", "procedureevents")
"""Those of the demo that say when a row was stored, which MEDS does not."""


@pytest.fixture
def build(tmp_path):
    numbers = itertools.count()

    def build(rows=None, mapping=None, written=None, **options):
        folder = tmp_path / str(next(numbers))
        path = meds.write(folder / "raw", rows or meds.events(), **written or {})
        if mapping:
            (path := folder / "mapping.yaml").write_text(f"root: raw\n{mapping}")
        return prepare("meds", path, out=folder / "out", **{"hours": 4} | options)

    return build


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    return prepare("meds", meds.write(folder / "raw", meds.events()), out=folder / "out", hours=4)


def column(dataset, name):
    stays = dataset.read()
    return dict(zip(stays["stay_id"].to_pylist(), stays[name].to_pylist(), strict=True))


def test_stays_are_found_and_labelled_with_or_without_their_ids(build, plain):
    named, bare = plain, build(meds.events(ids=False))
    assert column(named, "outcome") == {"11": "return", "12": None, "21": "death", "31": None}
    assert column(named, "heart_rate")["11"] == [None, None, None, 80]
    assert (column(named, "age")["11"], column(named, "sex")["11"]) == (60, "F")
    assert next(iter(column(bare, "label"))) == "1@2150-01-01T10:00:00"
    assert bare.read().drop_columns("stay_id") == named.read().drop_columns("stay_id")


def test_a_stay_whose_horizon_outlasts_the_data_is_left_out(build):
    rows = [*meds.events(), *meds.stay(3, 4900, 4950, 32)]
    assert "32" not in column(build(rows), "label")
    assert "32" in column(build(rows, "followed_until: 2151-01-01"), "label")


def test_a_death_dated_on_the_day_of_leaving_the_icu_is_no_discharge(build):
    rows = [*without("MEDS_DEATH"), event(2, 24, "MEDS_DEATH")]
    assert list(column(build(rows), "label")) == ["11", "12", "31"]


def test_a_lost_discharge_shifts_no_other_stay(build):
    rows = [r for r in meds.events(ids=False) if (r["subject_id"], r["time"]) != (1, meds.at(40))]
    assert [id_ for id_ in column(build(rows), "label") if id_[0] == "1"] == [
        "1@2150-01-09T08:00:00"
    ]


@pytest.mark.parametrize(
    "written",
    [
        {"subject_id": pa.float64(), "time": pa.timestamp("ns"), "numeric_value": pa.int32()},
        {"subject_id": pa.string(), "time": pa.string(), "numeric_value": pa.string()},
        {"code": pa.dictionary(pa.int32(), pa.string()), "time": pa.timestamp("ms", "UTC")},
        {"code": pa.large_string(), "icustay_id": pa.float64()},
        {"edit": lambda shard: shard.append_column("nested", pa.array([[1]] * len(shard)))},
        {"edit": lambda shard: shard.take(np.arange(len(shard))[::-1])},
        {"edit": lambda shard: pa.concat_tables([shard, shard])},
    ],
)
def test_other_types_columns_and_orders_give_the_same_dataset(build, plain, written):
    assert build(written=written).manifest.fingerprint == plain.manifest.fingerprint


def test_events_without_a_time_or_code_are_no_readings(build, plain):
    odd = [event(1, None, PULSE, 150), event(1, 39.6, None, 150), event(1, 39.6, PULSE, np.nan)]
    assert build(meds.events() + odd).manifest.fingerprint == plain.manifest.fingerprint


def without(start):
    return [row for row in meds.events() if not row["code"].startswith(start)]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rows": without("ICU_DIS")}, "no ICU_DISCHARGE code"),
        ({"rows": without("LAB")}, "no code such as MIMIC-IV's LAB//ITEM"),
        ({"rows": without("MEDS_DEATH")}, "count_death needs death_time"),
        ({"rows": meds.events() + meds.stay(3, 90, 99, 11)}, "stay_id 11 has icu_admission"),
        ({"written": {"edit": lambda shard: shard.drop_columns("code")}}, "no column 'code'"),
        ({"written": {"edit": lambda s: s.drop_columns("numeric_value")}}, "No window holds"),
        ({"written": {"time": pa.int64()}}, "column time: .* is not a date"),
        ({"written": {"splits": {1: "train"}}}, "no held_out subject"),
        ({"mapping": "channels: {heart_rate: HR}"}, "no code 'HR', which the mapping gives"),
        ({"mapping": "channels: {heartrate: VISIT}"}, "no channel 'heartrate'.*heart_rate"),
        ({"mapping": "columns: {stay_id: visit}"}, "no column 'visit'"),
        ({"mapping": "channels: {creatinine: LAB*}"}, "creatinine do not look like mg/dL"),
    ],
)
def test_a_fault_is_named(build, options, cause):
    with pytest.raises(UserError, match=cause):
        build(**options)


@pytest.mark.parametrize(
    ("file", "cause"),
    [("data/2.parquet", "is damaged"), ("metadata/dataset.json", "is not a JSON")],
)
def test_a_damaged_file_is_named(tmp_path, file, cause):
    (meds.write(tmp_path / "raw", meds.events()) / file).write_text("PAR1")
    with pytest.raises(UserError, match=f"{file} {cause}"):
        prepare("meds", tmp_path / "raw", out=tmp_path / "out")


def test_a_mapping_gives_stays_scales_and_states(build):
    rows = [row | {"code": row["code"].replace("ICU_", "UNIT/")} for row in meds.events()]
    rows += [event(1, 39.5, "LOINC/14682-9", 176.84), event(1, 20, "ON"), event(1, 38, "OFF")]
    mapping = """
codes: {icu_admission: unit/admission*, icu_discharge: UNIT/DISCHARGE*}
channels:
  creatinine: {items: LOINC/14682-9, scale: 0.01131}
  ventilated: [{items: "ON", means: 1, lasts: 720}, {items: "OFF", means: 0}]
"""
    dataset = build(rows, mapping)
    assert column(dataset, "creatinine")["11"][3] == pytest.approx(2, abs=0.001)
    assert column(dataset, "ventilated")["11"] == [1, 1, 0, 0]


@pytest.mark.parametrize(
    ("starts", "ends", "hours"),
    [
        ([20, 30], [38], [1, 1, 0, 0]),
        ([20, 30], [30.2, 39], [1, 1, 1, 0]),
        ([39], [20], [0, 0, 0, 1]),
    ],
    ids=["one end for two", "a handover", "a stray end"],
)
def test_procedures_are_paired_with_their_ends(build, starts, ends, hours):
    rows = [event(1, hour, "PROCEDURE//START//225802") for hour in starts]
    rows += [event(1, hour, "PROCEDURE//END//225802") for hour in ends]
    assert column(build(meds.events() + rows, channels="dialysis"), "dialysis")["11"] == hours


@pytest.mark.parametrize("timed_labels", [False, True])
def test_a_result_stored_after_the_window_is_no_input(build, tmp_path, timed_labels):
    rows = [event(1, 38, PULSE, 70, storetime=meds.at(40))]
    rows += [event(1, 39, PULSE, 60, storetime=meds.at(41))]
    options = meds.labels(tmp_path / "labels.parquet", (1, 40, True)) if timed_labels else {}
    dataset = build(meds.events() + rows, **options)
    assert dataset.read()["heart_rate"][0].as_py() == [None, 70, None, 80]


def test_each_row_of_a_label_file_is_a_sample_that_ends_at_its_time(build, tmp_path):
    rows = [*meds.events(), event(1, 41, PULSE, 90), event(1, 41 + 0.2 / 3600, PULSE, 200)]
    listed = [(1, 40, True), (1, 41, False), (1, 41, False), (2, 300, True), (3, 40, None)]
    dataset = build(rows, **meds.labels(tmp_path / "labels.parquet", *listed))
    assert column(dataset, "heart_rate") == {
        "1@2150-01-02T16:00:00": [None, None, None, 80],
        "1@2150-01-02T17:00:00": [None, None, 80, 90],
    }
    assert list(column(dataset, "label").values()) == [1, 0]
    assert [step.stays for step in dataset.manifest.flow[:3]] == [4, 3, 2]


@pytest.mark.parametrize(
    ("listed", "options", "cause"),
    [
        ([(1, 40, True), (9, 40, True)], {}, "row 2, column subject_id: '9' is not a subject"),
        ([(1, 40, True), (1, 40, False)], {}, "in an earlier row with other values"),
        ([(1, 40, True), (1, None, True)], {}, "row 2, column prediction_time.*is blank"),
        ([(1, 40, 2)], {}, "boolean_value: '2' is not 1, 0"),
        ([(1, 40, True)], {"cohort": "mortality"}, "prediction times, not stays"),
        ([(1, 40, True)], {"written": {"time": pa.timestamp("us", "UTC")}}, "have a zone"),
    ],
)
def test_a_fault_of_a_label_file_is_named(build, tmp_path, listed, options, cause):
    with pytest.raises(UserError, match=cause):
        build(**meds.labels(tmp_path / "labels.parquet", *listed), **options)


def test_the_dataset_s_own_split_is_the_default(build, tmp_path):
    splits = {1: "tuning", 2: "held_out", 3: "another"}
    expected = {"11": "development", "12": "development", "21": "test"}
    dataset = build(written={"splits": splits})
    assert column(dataset, "split") == expected
    file = dataset.path.parent / "raw" / "metadata" / "subject_splits.parquet"
    assert build(split=file).manifest.split == dataset.manifest.split
    assert build(written={"splits": splits}, split="patient").manifest.split is None
    raw = meds.write(tmp_path / "raw", meds.events())
    for subject, name in splits.items():
        (raw / "data" / name).mkdir()
        (raw / "data" / f"{subject}.parquet").rename(raw / "data" / name / "0.parquet")
    assert column(prepare("meds", raw, out=tmp_path / "out"), "split") == expected


def test_mimic4_is_one_database_in_either_form(build, tmp_path):
    subjects = range(MIMIC_ID, MIMIC_ID + 12)
    rows = [row for subject in subjects for row in meds.stay(subject, 10, 40, subject)]
    hashed = build(rows, written={"name": "MIMIC-IV"})
    sides = assign_splits("mimic4", map(str, subjects))
    assert (
        list(column(hashed, "split").values()) == sides != assign_splits("meds", map(str, subjects))
    )
    assert (split_name(hashed.manifest), whole_name(hashed.manifest)) == ("mimic4", "mimic4.all")
    splits = dict.fromkeys(subjects, "train") | {MIMIC_ID: "held_out"}
    own = build(rows, written={"name": "MIMIC-IV", "splits": splits})
    assert split_name(own.manifest).startswith("mimic4.")
    # With other ids, the name proves nothing; and two tasks on one export are one test split.
    renumbered = build(written={"name": "MIMIC-IV"}).manifest
    task = build(**meds.labels(tmp_path / "labels.parquet", (1, 40, True))).manifest
    assert "mimic4" != split_name(renumbered) == split_name(task)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("window", ["prediction", "last", "first"])
def test_deleting_everything_after_the_window_changes_nothing(build, tmp_path, seed, window):
    random = np.random.default_rng(seed)
    codes = {PULSE: 90, "LAB//50931//mg/dL": 120, "LAB//220621//mg/dL": 120, "LAB//224684//mL": 400}
    codes |= {"SUBJECT_FLUID_OUTPUT//226559//ml": 50, "GENDER//M": 0}
    rows = [row for row in meds.stay(MIMIC_ID, 36, 40, 7) if row["code"] != PULSE]
    for code, value in codes.items():
        hours = random.integers(34 * 4, 44 * 4, 12 if value else 1) / 4
        rows += [event(MIMIC_ID, hour, code, value + int(random.integers(2))) for hour in hours]
    for order, start in enumerate([37, *random.uniform(34, 44, 3)]):
        for code in ("INFUSION_{}//221906", "PROCEDURE//{}//225802"):
            for side, hour in (("START", start), ("END", start + random.uniform(0, 6))):
                rows.append(event(MIMIC_ID, hour, code.format(side), order + 1, order_id=order))
    rows += [event(MIMIC_ID, 41, "HOSPITAL_ADMISSION", insurance="Medicare")]
    rows += [event(MIMIC_ID, 0, "LAB//1//UNK", insurance=""), event(MIMIC_ID, 43.5, "MEDS_DEATH")]
    rows += [event(MIMIC_ID, 0, "SUBJECT_FLUID_OUTPUT//1//ml")]
    options = {"channels": "rra,treatments,norepinephrine", "written": {"name": "MIMIC-IV"}}
    if window == "prediction":
        options |= meds.labels(tmp_path / "labels.parquet", (MIMIC_ID, 40, True))
    else:
        (tmp_path / "labels.csv").write_text("stay_id,label\n7,1\n")
        (tmp_path / "cohort.yaml").write_text(f"window: {window}")
        options |= {"labels": tmp_path / "labels.csv", "label_meaning": "made up"}
        options |= {"cohort": tmp_path / "cohort.yaml"}
    whole = build(rows, **options)
    cut = build([row for row in rows if row["time"] <= meds.at(40)], **options)
    assert whole.manifest.coverage["norepinephrine"].hours == 4
    assert whole.read() == cut.read()


def hourly(stays, name):
    return np.array(stays[name].to_pylist(), float)


@pytest.mark.parametrize("cohort", ["all", "rra", "lin2019", "mortality"])
def test_the_demo_agrees_with_the_tables_of_mimic4(real_data, tmp_path, cohort):
    options = {"cohort": cohort, "split": "patient"} | {
        "channels": "all" if cohort == "all" else None
    }
    own = prepare("meds", real_data / "meds-demo", out=tmp_path / "meds", **options)
    theirs = prepare("mimic4", real_data / "mimic4-demo", out=tmp_path / "mimic", **options)
    assert own.manifest.flow == theirs.manifest.flow
    assert own.manifest.columns == theirs.manifest.columns
    found, expected = own.read(), theirs.read()
    channels = [channel.name for channel in own.manifest.channels]
    scalars = [name for name in found.column_names if name not in channels]
    assert found.select(scalars) == expected.select(scalars)
    for name in channels:
        if not {*LATE_TABLES} & CONCEPTS[name].mimic.keys():
            np.testing.assert_allclose(
                hourly(found, name), hourly(expected, name), 1e-6, 0, True, name
            )


def test_the_demo_s_other_channels_differ_only_by_when_rows_were_stored(real_data, tmp_path):
    raw = tmp_path / "raw"
    raw.mkdir()
    for file in (real_data / "mimic4-demo").glob("*/*"):
        (raw / file.name).symlink_to(file)
    for table in LATE_TABLES:
        rows = pd.read_csv(raw / f"{table}.csv.gz", dtype=str).drop(columns="storetime")
        rows.to_parquet(raw / f"{table}.parquet")
    options = {"cohort": "all", "channels": "all"}
    own = prepare("meds", real_data / "meds-demo", out=tmp_path / "meds", **options)
    found, expected = own.read(), prepare("mimic4", raw, out=tmp_path / "mimic", **options).read()
    for name in (channel.name for channel in own.manifest.channels):
        np.testing.assert_allclose(hourly(found, name), hourly(expected, name), 1e-5, err_msg=name)
    splits = pq.read_table(real_data / "meds-demo/metadata/subject_splits.parquet").to_pandas()
    held_out = splits["subject_id"][splits["split"] == "held_out"].astype(str)
    stays = found.select(["patient_id", "split"]).to_pandas()
    assert (stays["split"] == "test").equals(stays["patient_id"].isin(held_out))


def test_stays_that_are_only_dated_cannot_join_a_return(build):
    rows = [*meds.stay(1, 24, 72, 11), *meds.stay(1, 72, 120, 12), event(1, 5000, "MEDS_DEATH")]
    with pytest.raises(UserError, match="whether the stay 12 continues 11"):
        build([{**row, "hadm_id": None} for row in rows if "HOSPITAL" not in row["code"]])
