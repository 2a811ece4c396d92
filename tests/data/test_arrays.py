import re
import runpy

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from rra_ray import UserError, from_arrays
from rra_ray.data.arrays.stays import read_arrays
from rra_ray.data.folds import read_index
from tests.data.made_up_export import EXAMPLES

STAYS = 12
SERIES = np.arange(STAYS * 3 * 2.0).reshape(STAYS, 3, 2)
SERIES[0, 1, 0] = np.nan
LABELS = np.arange(STAYS) % 2
SIDES = ["development"] * 9 + ["test"] * 3


@pytest.fixture
def make(tmp_path):
    def make(series=SERIES, labels=LABELS, **options):
        options = {"label_meaning": "made up", "simulated": True} | options
        return from_arrays(series, labels, out=tmp_path / "data", **options)

    return make


def changed(values, place, value):
    values = np.array(values, object if isinstance(value, str) else float)
    values[place] = value
    return values


@given(st.integers(0, 999), st.integers(1, 30), st.integers(1, 4), st.integers(1, 3))
def test_each_stay_keeps_its_own_values(tmp_path_factory, seed, stays, hours, channels):
    rng = np.random.default_rng(seed)
    series = rng.choice([np.nan, *rng.random(50, "f")], (stays, hours, channels))
    ids, labels, ages = rng.permutation(stays), rng.integers(2, size=stays), rng.random(stays, "f")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("rra_ray.data.arrays.prepare.STAYS_PER_PART", 7)
        out = tmp_path_factory.mktemp("arrays")
        options = {"static": {"Age": ages}, "stay_ids": ids, "label_meaning": "made up"}
        stored = from_arrays(series, labels, out=out, **options).read()
    assert stored["stay_id"].to_pylist() == sorted(map(str, ids))
    stored = stored.take([stored["stay_id"].to_pylist().index(str(id_)) for id_ in ids])
    assert stored["label"].to_pylist() == list(labels)
    assert stored["age"].to_pylist() == list(ages)
    read = [np.array(stored[f"channel_{c}"].to_pylist(), float) for c in range(channels)]
    np.testing.assert_array_equal(np.stack(read, axis=-1), series)
    in_memory = read_arrays(series, static={"Age": ages}).table()
    assert in_memory == stored.select(in_memory.column_names)


def test_default_ids_keep_the_rows_in_order(make):
    assert list(map(int, make().read()["stay_id"].to_pylist())) == list(range(STAYS))


HIDDEN = np.ma.array(np.nan_to_num(SERIES, nan=-999).astype(int), mask=np.isnan(SERIES))


@pytest.mark.parametrize(
    ("series", "labels"),
    [
        (SERIES.tolist(), LABELS.tolist()),
        (torch.tensor(SERIES, requires_grad=True), torch.tensor(LABELS)[:, None]),
        (list(torch.tensor(SERIES).bfloat16()), list(torch.tensor(LABELS))),
        (HIDDEN, LABELS == 1),
        (list(HIDDEN), pd.Series(LABELS, dtype="Int64")),
        (np.where(np.isnan(SERIES), None, SERIES), pd.Series(LABELS == 1, dtype="boolean")),
        ([pd.DataFrame(stay) for stay in SERIES], pd.DataFrame({"y": LABELS})),
        (np.asfortranarray(SERIES, "f2"), pd.Series(LABELS, dtype="category")),
        (SERIES, pa.array(LABELS)),
    ],
)
def test_any_container_gives_the_same_dataset(make, series, labels):
    assert make(series, labels).manifest.fingerprint == make().manifest.fingerprint


@pytest.mark.parametrize(
    "labels",
    [
        [None, *LABELS[1:]],
        pd.Series([None, *(LABELS[1:] == 1)], dtype="boolean"),
        np.ma.array(LABELS, mask=np.arange(STAYS) == 0),
    ],
)
def test_a_stay_without_a_label_is_counted_and_left_out_of_a_search(make, labels):
    dataset = make(labels=labels, split=SIDES)
    assert (dataset.manifest.stays, dataset.manifest.unlabelled) == (STAYS, 1)
    assert read_index(dataset)["label"].to_pylist() == list(LABELS[1:9])


def test_a_search_is_refused_where_most_labels_are_blank(make):
    with pytest.raises(UserError, match="5 of the 9 development stays have no label"):
        read_index(make(labels=np.where(LABELS, 1, np.nan), split=SIDES))


def test_a_columns_type_says_whether_it_is_a_number(make):
    static = pd.DataFrame(
        {
            "Ward ID": pd.Categorical([3, 1, None] * 4),
            "Drug": ["No", "no", "Up", None] * 3,
            "code": ["250", "428"] * 6,
            "band": pd.cut(LABELS, [-1, 0, 1]),
            "flag": pd.array([True, False, None] * 4),
            "weight": [70, 80.5, None, pd.NA] * 3,
            "never": None,
        }
    )
    dataset = make(None, static=static, subgroups={"site": LABELS}, codes=[["b", "a", "a"]] * STAYS)
    assert {feature.name: feature.categories for feature in dataset.manifest.static} == {
        "ward_id": ("1", "3"),
        "drug": ("Up", "no"),
        "code": ("250", "428"),
        "band": ("(-1, 0]", "(0, 1]"),
    } | dict.fromkeys(["flag", "weight", "never"], ())
    stays = dataset.read().to_pydict()
    assert (stays["flag"][:3], stays["weight"][:4]) == ([1, 0, None], [70, 80.5, None, None])
    assert (stays["site"][:2], stays["codes"][0]) == (["0", "1"], ["a", "b"])


def test_a_dict_of_columns_keeps_their_types(make):
    static = {"ward": pd.Categorical(LABELS), "beds": LABELS.tolist(), "unit": ["a", None] * 6}
    found = [feature.categories for feature in make(static=static).manifest.static]
    assert found == [("0", "1"), (), ("a",)]


def test_an_array_with_named_fields_is_a_table(make):
    records = pd.DataFrame({"age": range(STAYS), "y": LABELS}).to_records(index=False)
    assert make(static=records).read()["age"].to_pylist() == list(range(STAYS))
    with pytest.raises(UserError, match="labels is an array with named fields"):
        make(labels=records)


def test_nothing_is_learned_from_test_stays(make):
    def columns(value, ward, code):
        series = changed(SERIES, slice(9, None), value)
        static, codes = {"ward": ["a"] * 9 + [ward] * 3}, [["x"]] * 9 + [[code]] * 3
        return make(series, static=static, codes=codes, split=SIDES).manifest.columns

    assert (learned := columns(1e6, "b", "y")) == columns(-1e6, "c", "z")
    assert learned.channels[1].normal == np.median(SERIES[:9, :, 1])


@pytest.mark.parametrize("split", [None, "hospital"])
def test_a_patient_stays_on_one_side(make, split):
    patients = np.arange(200) // 2
    options = {"patient_ids": patients, "subgroups": {"Hospital": patients % 5}, "test_share": 0.3}
    stays = make(None, patients % 2, static=patients, split=split, **options).read().to_pandas()
    assert stays.groupby("hospital" if split else "patient_id")["split"].nunique().max() == 1
    assert 0.15 < (stays["split"] == "test").mean() < 0.45


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"series": SERIES[:, 0]}, "series has the shape (12, 2)"),
        ({"series": [SERIES[0], SERIES[1, :2]]}, "entries of series differ in shape"),
        ({"series": SERIES[:0]}, "series has the shape (0, 3, 2)"),
        ({"series": np.zeros((STAYS, 721, 1))}, "the limits are 720 hours"),
        ({"series": changed(SERIES, (4, 2, 1), -np.inf)}, "series[4, 2, 1] is -inf"),
        ({"series": changed(SERIES, (4, 2, 1), 1e39)}, "series[4, 2, 1] is 1e+39"),
        ({"series": changed(SERIES, (4, 2, 1), "7")}, "series[4, 2, 1] is '7', not a number"),
        ({"series": SERIES + 1j}, "series[0, 0, 0] is 1j"),
        ({"series": None}, "Give series, static or both"),
        ({"channels": ["a", "b", "c"]}, "swapaxes"),
        ({"channels": ["HR", "hr"]}, "'hr' in channels and 'HR' in channels"),
        ({"channels": ["a", "b"], "static": {"A": LABELS}}, "'A' in static and 'a' in channels"),
        ({"labels": LABELS[1:]}, "labels has 11 stays and series has 12"),
        ({"labels": LABELS * 2 - 1}, "labels[0] is -1"),
        ({"labels": LABELS / 2}, "labels[1] is 0.5"),
        ({"labels": ["yes"] * STAYS}, "labels[0] is 'yes'"),
        ({"labels": np.eye(2)[LABELS]}, "labels has the shape (12, 2)"),
        ({"labels": "died"}, "labels must hold one entry for each stay"),
        ({"label_meaning": None}, "labels need label_meaning"),
        ({"static": {"Label": LABELS}}, "static cannot have the name 'Label'"),
        ({"static": pd.DataFrame(SERIES[:, 0], columns=["a", "a"])}, "both be the column 'a'"),
        ({"static": {"a": changed(LABELS, 3, np.inf)}}, "static['a'][3] is inf"),
        ({"static": {"a": changed(LABELS, 3, "n/a")}}, "static['a'] holds mixed"),
        ({"static": {"a": pd.date_range("2020", periods=STAYS)}}, "static['a'] holds datetime"),
        (
            {"static": pd.DataFrame({"a": LABELS})[::-1], "labels": pd.Series(LABELS)},
            "labels and static have different pandas indexes",
        ),
        (
            {"series": None, "labels": [1] * 200, "static": {"a": list(map(hex, range(200)))}},
            "static: a has 1",
        ),
        ({"stay_ids": LABELS}, "stay_ids[2] is '0', which an earlier stay has too"),
        ({"patient_ids": [None, *LABELS[1:]]}, "patient_ids, row 0"),
        ({"patient_ids": torch.arange(STAYS) + 3e7}, "patient_ids are too large for float32"),
        ({"codes": ["4019"] * STAYS}, "codes[0] must be a list of texts"),
        ({"split": LABELS == 1}, "split frame, row 0, column split"),
        ({"split": SIDES, "patient_ids": LABELS}, "puts the patient 0 on both sides"),
        ({"split": "time"}, "Arrays have no dates"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_is_named_and_the_old_dataset_kept(make, options, message):
    before = make()
    with pytest.raises(UserError, match=re.escape(message)):
        make(**options)
    assert len(before.read()) == STAYS


def test_the_open_tasks_load(real_data, tmp_path):
    tasks = runpy.run_path(str(EXAMPLES / "open_tasks.py"))
    sepsis = tasks["sepsis"](real_data / "physionet2019/training_setA.tar.gz", 200)
    manifest = from_arrays(**sepsis, out=tmp_path / "sepsis").manifest
    assert (manifest.hours, len(manifest.channels), len(manifest.static)) == (24, 34, 5)
    diabetes = tasks["diabetes"](real_data / "diabetes130/diabetic_data.csv.gz")
    assert (len(diabetes["labels"]), diabetes["labels"].sum()) == (70_971, 8_172)
    assert diabetes["static"].filter(like="diag_").nunique().max() < 100
