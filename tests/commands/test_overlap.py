"""Two hospitals' exports, made from simulated stays under record numbers of the test's choosing."""

import json
import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rra_ray
from rra_ray.analysis.overlap import Overlap, find_overlap, why_not_external
from rra_ray.analysis.same_ids import common_ids, plain_ids
from rra_ray.analysis.same_stays import find_twins
from rra_ray.data.sources.simulated import simulate
from rra_ray.study.held_out import held_out_sets
from rra_ray.study.uses import read_uses
from tests.commands.building import LOGISTIC, build_study

pytestmark = pytest.mark.usefixtures("undrawn")
STAYS, HOURS = 400, 24
CHANNELS = {"diastolic_bp": 0, "heart_rate": 2, "mean_bp": 3, "systolic_bp": 6}
MAPPING = """
labels: supplied
label_meaning: simulated outcome
stays: {file: stays.parquet, stay_id: stay_id, patient_id: patient_id, intime: intime,
  outtime: outtime, label: label, age: age, sex: sex}
measurements:
  - {file: vitals.parquet, stay_id: stay_id, time: time, channels: {%s}}
"""


def hospital(seed):
    """A stay a patient, numbered from 1; and readings by channel, stay and hour."""
    part = simulate(0, STAYS, HOURS, seed)
    numbers = np.arange(1, STAYS + 1).astype(str)
    stays = part.stays[["age", "sex", "label"]].assign(stay_id=numbers, patient_id=numbers)
    return stays, part.grid_CNT[list(CHANNELS.values())]


def export(folder, stays, grid, **options):
    folder.mkdir()
    start, hours = pd.Timestamp("2020-01-01 08:00"), pd.to_timedelta(np.arange(HOURS) + 0.5, "h")
    stays = stays.assign(intime=start, outtime=start + pd.Timedelta(hours=HOURS))
    stays.to_parquet(folder / "stays.parquet", index=False)
    vitals = pd.DataFrame(dict(zip(CHANNELS, grid.reshape(len(grid), -1), strict=True)))
    vitals["stay_id"] = np.repeat(stays["stay_id"].to_numpy(), HOURS)
    vitals["time"] = np.tile(start + hours, len(stays))
    vitals.to_parquet(folder / "vitals.parquet", index=False)
    (folder / "mapping.yaml").write_text(MAPPING % ", ".join(f"{c}: {c}" for c in CHANNELS))
    mapping = folder / "mapping.yaml"
    return rra_ray.prepare("table", mapping, out=folder / "data", hours=HOURS, **options)


def renamed(stays, spelling):
    return stays.assign(
        **{key: stays[key].map(spelling.format) for key in ("stay_id", "patient_id")}
    )


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hospital")
    dataset = export(folder / "export", *hospital(0))
    return build_study(folder / "study", dataset, variants={"logistic": LOGISTIC})


@pytest.fixture
def study(trained, tmp_path):
    return rra_ray.Study(shutil.copytree(trained.path, tmp_path / "study"))


def test_an_unrelated_hospital_with_the_same_record_numbers_loses_no_stay(study, tmp_path):
    other = export(tmp_path / "other", *hospital(1))
    findings = rra_ray.evaluate(study, other)
    assert (findings.title, len(findings.stays)) == ("external dataset data", STAYS)
    assert not rra_ray.predict(study, other).attrs["caveats"]
    assert not read_uses(study)


def test_the_same_stays_under_other_ids_are_left_out_or_logged(study, tmp_path):
    stays, grid = hospital(0)
    other = export(tmp_path / "other", renamed(stays, "x{}"), grid)
    findings = rra_ray.evaluate(study, other)
    assert findings.title == "other dataset data"
    tested = study.dataset().read("test")["stay_id"].to_pylist()
    assert set(findings.stays.frame["stay_id"]) == {f"x{id_}" for id_ in tested}
    caveats = rra_ray.predict(study, other).attrs["caveats"]
    assert caveats[0].startswith(f"{STAYS - len(tested)} stays are of patients")
    assert [use.command for use in read_uses(study)] == ["evaluate", "predict"]


def test_test_patients_alone_are_not_external(study, tmp_path):
    stays, grid = hospital(0)
    tested = stays["stay_id"].isin(study.dataset().read("test")["stay_id"].to_pylist())
    other = export(tmp_path / "other", renamed(stays[tested], "x{}"), grid[:, tested])
    assert "shares patients" in rra_ray.evaluate(study, other).caveats[0]
    assert len(read_uses(study)) == 1


def test_a_later_export_with_padded_ids_is_caught(study, tmp_path):
    (earlier, _), (stays, grid) = hospital(0), hospital(1)
    back = stays.index < 30
    stays.loc[back, ["sex", "age"]] = earlier.assign(age=earlier["age"] + 4)[["sex", "age"]]
    stays["patient_id"] = stays["patient_id"].str.zfill(8).where(back, "9999" + stays["patient_id"])
    other = export(tmp_path / "other", stays.assign(stay_id="later" + stays["stay_id"]), grid)
    overlap = find_overlap(study, other, read := other.read())
    shared = read.filter(overlap.trained | overlap.tested)["patient_id"].to_pylist()
    assert sorted(shared) == list(stays["patient_id"][back])


def test_without_the_studys_dataset_nothing_is_external(study, tmp_path):
    own = study.dataset().copy_to(tmp_path / "moved")
    text = study.files.study_file.read_text()
    study.files.study_file.write_text(text.replace(study.record.data.path, str(tmp_path / "gone")))
    stays, grid = hospital(1)
    other = export(tmp_path / "other", renamed(stays, "x{}"), grid)
    findings = rra_ray.evaluate(study, other)
    assert findings.title == "other dataset data"
    assert "can no longer be read" in findings.caveats[0]
    assert "can no longer be read" in rra_ray.predict(study, other).attrs["caveats"][0]
    assert not read_uses(study)
    assert "was trained on" in rra_ray.predict(study, own).attrs["caveats"][0]
    assert len(read_uses(study)) == 1


def test_stays_that_could_not_be_recognised_are_not_external(study, tmp_path):
    stays, grid = hospital(1)
    (tmp_path / "first.yaml").write_text("window: first")
    sparse = np.where(np.arange(HOURS) == HOURS - 1, grid, np.nan)
    for doubt, readings, options in (
        ("too few readings", sparse, {}),
        ("first hours", grid, {"cohort": tmp_path / "first.yaml"}),
    ):
        other = export(tmp_path / doubt, renamed(stays, "x{}"), readings, **options)
        overlap = find_overlap(study, other, other.read())
        assert doubt in why_not_external(study.manifest, other.manifest, overlap)


def test_what_was_called_external_by_ids_alone_no_longer_is(study, tmp_path):
    rra_ray.evaluate(study, export(tmp_path / "other", *hospital(1)))
    (files,) = held_out_sets(study)
    record = json.loads(files.record_file.read_text())
    released = {key: record[key] for key in ("selection", "title", "external", "caveats")}
    files.record_file.write_text(json.dumps(released))
    page = rra_ray.report(study).read_text()
    assert "external dataset" not in page.lower()
    assert "Not known to be an external validation" in page


@pytest.mark.parametrize(
    ("dbsource", "years", "external"),
    [
        (None, None, False),
        (["CareVue"], None, True),
        (["carevue", "metavision"], ["2011 - 2013", "2014 - 2016"], False),
        (None, ["2014 - 2016", "2017 - 2019"], True),
    ],
)
def test_the_two_mimics_are_external_only_in_separate_eras(simulated, dbsource, years, external):
    def side(source, **eras):
        return simulated.manifest.model_copy(update={"source": source, "recipe": {"cohort": eras}})

    third, fourth = side("mimic3", dbsource=dbsource), side("mimic4", anchor_year_group=years)
    nobody = Overlap(np.zeros(1, bool), np.zeros(1, bool), None)
    for pair in ((third, fourth), (fourth, third)):
        assert (why_not_external(*pair, nobody) is None) == external


def twins(own_grid, their_grid):
    def table(grid):
        series = [pa.array(list(values), from_pandas=True) for values in grid.astype(np.float32)]
        return pa.table(series, list(CHANNELS))

    return find_twins(table(own_grid), table(their_grid), list(CHANNELS)).rows


@settings(max_examples=10)
@given(st.integers(0, 99), st.integers(0, 8), st.sampled_from([1, 0.133, np.nan]))
def test_stays_are_found_through_order_shift_rounding_and_a_spoilt_channel(seed, shift, factor):
    rng, (_, grid) = np.random.default_rng(seed), hospital(seed)
    grid = grid + rng.uniform(-0.5, 0.5, grid.shape)
    order = rng.permutation(STAYS)
    copy = grid[:, order, shift:].round()
    copy[0] *= factor
    rows = twins(grid, copy)
    assert (rows == order).mean() > 0.8
    assert ((rows == order) | (rows == -1)).all()
    assert (twins(grid, hospital(seed + 1)[1]) == -1).all()


@pytest.mark.parametrize("pattern", [[np.nan], [80], [70, 95]])
def test_empty_flat_and_alternating_stays_match_nothing(pattern):
    own, theirs = hospital(0)[1], hospital(1)[1]
    own[:, :20] = theirs[:, :20] = np.resize(pattern, HOURS)
    assert (twins(own, theirs) == -1).all()


def test_a_stay_is_found_beyond_the_first_thousands():
    grid = simulate(0, 4500, HOURS, 0).grid_CNT[list(CHANNELS.values())]
    assert (twins(grid, grid[:, ::-1]) == np.arange(4500)[::-1]).mean() > 0.99


def test_padding_and_letter_case_are_no_part_of_an_id():
    ids = pd.Series(["007", " 7 ", "7.0", "MRN-0007", "mrn-7", "70", "107", "0"])
    assert list(plain_ids(ids)) == ["7", "7", "7", "mrn-7", "mrn-7", "70", "107", "0"]


def people(seed, count=2000):
    """As in any hospital, low record numbers go with old age."""
    rng = np.random.default_rng(seed)
    age = (np.linspace(85, 45, count) + rng.normal(0, 10, count)).round()
    return pd.DataFrame(
        {"id": np.arange(count).astype(str), "sex": rng.choice(["F", "M"], count), "age": age}
    )


@settings(max_examples=10)
@given(st.integers(0, 99), st.integers(0, 30))
def test_ids_count_for_the_same_people_years_later_and_not_for_strangers(seed, years):
    own = people(seed)
    later = own[::40].assign(age=own["age"] + years)
    assert set(common_ids(own, later, "id").counted) == set(later["id"])
    strangers = common_ids(own, people(seed + 1), "id")
    assert strangers.counted.empty
    assert strangers.doubtful.empty


def test_a_large_later_export_counts_whole_and_a_pooled_one_in_part():
    own = people(0)
    later = own.assign(age=own["age"] + np.arange(len(own)) % 8)
    assert len(common_ids(own, later, "id").counted) == len(own)
    pooled = pd.concat([own[:400], people(1)[400:]])
    counted = common_ids(own, pooled, "id").counted
    assert set(own["id"][:400]) <= set(counted)
    assert len(counted) < 800


def test_ids_that_cannot_be_told_from_coincidence_leave_a_doubt():
    own = people(0)
    for theirs in (own[["id"]], own[:1]):
        common = common_ids(own, theirs, "id")
        assert (len(common.counted), len(common.doubtful)) == (0, len(theirs))


def test_physionets_sets_share_no_stay_and_half_a_rounded_stay_is_enough(real_data, tmp_path):
    dataset = rra_ray.prepare("physionet2012", real_data / "physionet2012", out=tmp_path / "data")
    set_a, set_b = (
        np.array([stays[name].to_pandas().tolist() for name in CHANNELS])
        for stays in (dataset.read().filter(pc.field("set") == letter) for letter in "ab")
    )
    assert (twins(set_a, set_b) == -1).all()
    assert (twins(set_a, set_a[..., 24:].round()) == np.arange(4000)).mean() > 0.95


def test_mimic4_in_meds_is_no_other_hospital(real_data, tmp_path):
    options = {"cohort": "all", "channels": "heart_rate", "hours": 6}
    tables = rra_ray.prepare("mimic4", real_data / "mimic4-demo", out=tmp_path / "one", **options)
    events = rra_ray.prepare("meds", real_data / "meds-demo", out=tmp_path / "two", **options)
    for own, other in ((tables, events), (events, tables)):
        study = build_study(tmp_path / own.manifest.source, own, variants={"logistic": LOGISTIC})
        overlap = find_overlap(study, other, other.read())
        sides = own.read()["split"].to_numpy()
        assert (sides != other.read()["split"].to_numpy()).any()
        assert (overlap.trained == (sides == "development")).all()
        assert (overlap.tested == (sides == "test")).all()
        assert "both datasets come from mimic4" in why_not_external(
            own.manifest, other.manifest, overlap
        )
