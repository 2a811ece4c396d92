import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from rra_ray import UserError, prepare
from rra_ray.config.split import SplitChoice
from rra_ray.data.folds import FoldPlan, StayIndex, read_index
from rra_ray.data.split import divide
from tests.data.made_up_export import Export
from tests.data.made_up_mimic import Stay, at, build, by_stay, removed, tables, write
from tests.data.test_eicu import unit


def random_stays(seed, count=600):
    rng = np.random.default_rng(seed)
    patient = rng.integers(count // 2, size=count)
    sizes = rng.dirichlet(np.full(20, 2))
    home = rng.choice(20, count, p=sizes)
    hospital = np.where(rng.random(count) < 0.1, rng.integers(20, size=count), home[patient])
    stays = pd.DataFrame(
        {
            "stay_id": [f"s{number:03d}" for number in range(count)],
            "patient_id": [f"p{number}" for number in patient],
            "hospital": [f"h{number}" for number in hospital],
            "intime": np.datetime64("2015", "s") + rng.integers(10**8, size=count),
            "label": (rng.random(count) < 0.2).astype(int),
        }
    )
    return stays.assign(timeline=stays["patient_id"], whole_id=stays["stay_id"])


def divided(stays, split, share=None, cohort=slice(None)):
    return divide(stays[cohort], stays, "table", SplitChoice(split=split, test_share=share))


@pytest.mark.parametrize("split", ["hospital", "time"])
@pytest.mark.parametrize("seed", range(5))
def test_no_patient_is_on_both_sides_and_none_is_lost_uncounted(seed, split):
    stays = random_stays(seed)
    division = divided(stays, split, 0.25)
    kept = division.stays
    assert (kept.groupby("patient_id")["split"].nunique() == 1).all()
    assert division.flow[-1][1] == len(kept) < len(stays)
    assert set(stays.sort_values("intime").drop_duplicates("patient_id").index) <= set(kept.index)
    assert 0.15 < (kept["split"] == "test").mean() < 0.4
    if split == "time":
        times = kept.groupby("split")["intime"]
        assert times.max()["development"] < times.min()["test"]
    else:
        assert (kept.groupby("hospital")["split"].nunique() == 1).all()
    other = stays.assign(label=1 - stays["label"]).sample(frac=1, random_state=seed)
    assert divided(other, split, 0.25).stays["split"].sort_index().equals(kept["split"])


def test_no_cohort_moves_a_hospital():
    stays = random_stays(0)
    notes = [divided(stays, "hospital", 0.3, slice(size)).note for size in (600, 100)]
    assert notes[0].held_out == notes[1].held_out


@pytest.mark.parametrize("seed", range(5))
def test_inner_and_outer_folds_keep_hospitals_and_patients_apart(seed):
    stays = divided(random_stays(seed), "hospital").stays
    index, plan = StayIndex(pa.Table.from_pandas(stays)), FoldPlan(3, seed, 4, seed % 4)
    parts = [index.outer_rows(plan), *(fold.validation for fold in index.folds(plan))]
    assert sorted(np.concatenate(parts)) == list(range(len(stays)))
    for column in ("hospital", "patient_id"):
        assert sum(stays[column].iloc[rows].nunique() for rows in parts) == stays[column].nunique()
    assert max(map(len, parts)) < 1.6 * min(map(len, parts))
    with pytest.raises(UserError, match="hospitals with a positive"):
        index.folds(FoldPlan(21, 0))


def test_the_default_is_format_1_and_a_larger_share_holds_its_test_stays(tmp_path):
    def tested(name, **options):
        dataset = prepare("simulated", out=tmp_path / name, stays=300, hours=1, **options)
        manifest = json.loads((dataset.path / "manifest.json").read_text())
        return manifest, set(dataset.read("test")["stay_id"].to_pylist())

    default, larger = tested("default"), tested("larger", test_share=0.3)
    assert tested("named", split="Patient", test_share=0.1) == default
    assert (default[0]["format_version"], larger[0]["format_version"]) == (1, 2)
    assert "split" not in default[0]
    assert default[1] < larger[1]
    assert 60 < len(larger[1]) < 120


def test_codes_come_from_the_development_stays_of_a_file(tmp_path):
    stays = [Stay(n, patient=n, codes=("4019" if n < 6 else "4280",)) for n in range(1, 13)]
    lines = [f"{n};{'Train' if n < 6 else 'TEST'}" for n in range(1, 12)]
    (tmp_path / "mine.csv").write_text("\n".join(["Stay ID;Split", *lines]))
    dataset = build(tmp_path, tables(stays), cohort={"split": "mine.csv"})
    assert dataset.manifest.codes == ("ICD9:4019",)
    assert (dataset.manifest.test_stays, removed(dataset, "Listed")) == (6, 1)


def test_a_file_splits_a_source_without_cohorts(tmp_path):
    options = {"out": tmp_path / "data", "stays": 40, "hours": 2}
    stays = prepare("simulated", **options).read().to_pandas()[5:]
    stays["split"] = np.where(stays["patient_id"] > stays["patient_id"][20], "test", "development")
    stays[["stay_id", "split"]].to_csv(tmp_path / "split.csv", index=False)
    found = prepare("simulated", split=tmp_path / "split.csv", **options).read().to_pandas()
    pd.testing.assert_frame_equal(found, stays.reset_index(drop=True))


def test_mimic3_is_split_by_its_charting_system(tmp_path):
    systems = {1: "carevue", 2: "metavision", 3: "metavision", 4: "both"}
    stays = [
        Stay(n, at(100 * n), at(100 * n + 2), patient=max(n, 2), facts={"dbsource": system})
        for n, system in systems.items()
    ]
    dataset = build(tmp_path, tables(stays), split="time")
    assert by_stay(dataset, "split") == {1: "development", 3: "test"}
    assert (removed(dataset, "Of a known"), removed(dataset, "In the period")) == (1, 1)


def test_a_mimic4_stay_long_after_its_anchor_year_is_not_for_development(tmp_path):
    early = {"anchor_year_group": "2008 - 2010"}
    stays = [Stay(n, at(365 * n + 9), at(365 * n + 11), facts=early) for n in (1, 3, 4)]
    dataset = build(tmp_path, tables([*stays, Stay(9, patient=2)], version=4), 4, split="time")
    assert by_stay(dataset, "split") == {1: "development", 3: "development", 9: "test"}
    frames = tables(stays, version=4)
    del frames["patients"]["anchor_year_group"]
    with pytest.raises(UserError, match="shifted"):
        build(tmp_path, frames, 4, split="time")


def test_eicu_is_split_by_year_and_a_file_may_list_its_step_down_stays(tmp_path):
    facts = {1: ("a", 2014), 2: ("a", 2015), 3: ("b", 2015), 4: ("c", 2014)}
    units = pd.DataFrame(
        unit(n, 0, 600, n, uniquepid=patient, hospitaldischargeyear=year)
        for n, (patient, year) in facts.items()
    )
    units.loc[3, "unitstaytype"] = "stepdown/other"
    lab = pd.DataFrame(columns=["patientunitstayid", "labresultoffset", "labname", "labresult"])

    def sides(units, split):
        raw = write(tmp_path / "raw", {"patient": units, "lab": lab})
        dataset = prepare("eicu", raw, out=tmp_path / "out", channels="creatinine", split=split)
        return by_stay(dataset, "split")

    (tmp_path / "split.csv").write_text("stay_id,split\n1,dev\n3,test\n4,test")
    expected = {1: "development", 3: "test"}
    assert sides(units, "time") == sides(units, tmp_path / "split.csv") == expected
    with pytest.raises(UserError, match="hospitaldischargeyear"):
        sides(units.drop(columns="hospitaldischargeyear"), "time")


def test_a_subgroup_may_still_be_named_hospital(tmp_path):
    export = Export(tmp_path).edit("stays.csv", "ward", "hospital")
    with pytest.raises(UserError, match="needs three hospitals"):
        export.edit("mapping.yaml", "ward", "hospital").prepare(split="hospital")


def test_a_sample_is_found_when_the_first_file_is_all_test_stays(tmp_path, monkeypatch):
    monkeypatch.setattr("rra_ray.data.sources.simulated.STAYS_PER_PART", 50)
    lines = [f"sim0-{n:08d},{'test' if n < 50 else 'development'}" for n in range(100)]
    (tmp_path / "split.csv").write_text("\n".join(["stay_id,split", *lines]))
    options = {"stays": 100, "hours": 1, "split": tmp_path / "split.csv"}
    dataset = prepare("simulated", out=tmp_path / "data", **options)
    assert (len(dataset.files), len(dataset.sample(4))) == (2, 4)


def test_own_tables_are_split_by_their_hospital_column_or_their_dates(tmp_path):
    export = Export(tmp_path)
    export.map_column("hospital", "North", E01="South", E02="north", E03="East", E04="West")
    dataset = export.prepare(split="hospital", test_share=0.01)
    stays = dataset.read().to_pandas()
    assert set(stays["hospital"][stays["split"] == "test"]) == {dataset.manifest.split.held_out}
    assert "E02" not in set(stays["stay_id"])
    assert "fold_group" in read_index(dataset).column_names
    assert "ICU admissions from 2024-" in export.prepare(split="time").manifest.split.method


def test_a_category_of_the_test_stays_alone_is_not_learned(tmp_path):
    export = Export(tmp_path)
    (tmp_path / "split.csv").write_text("stay_id,split\nE01,development\nE03,test")
    (tmp_path / "wing.csv").write_text("stay_id,wing\nE01,old\nE03,new")
    options = {"extra": tmp_path / "wing.csv", "covariates": ["wing"]}
    dataset = export.prepare(split=tmp_path / "split.csv", **options)
    assert dataset.manifest.static[-1].categories == ("old",)


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        ("E01,test\nE99,development", {}, "E99.*not a stay"),
        ("E01,test\nE03,validation", {}, "validation.*neither"),
        ("E01,test\nE01,development", {}, "E01.*earlier row"),
        ("E01,test\nE02,development", {}, "patient 0017 on both sides: stay E02"),
        ("E01,test", {}, "no development stay"),
        ("E01,test", {"test_share": 0.2}, "no test_share"),
        ("", {"split": "hospitl"}, "no split or file hospitl.*hospital"),
        ("", {"split": "hospital"}, "stays.hospital"),
        ("", {"split": "time", "test_share": 20}, "write 0.2"),
    ],
)
def test_a_bad_split_is_named_and_nothing_is_written(tmp_path, lines, options, message):
    export = Export(tmp_path)
    (tmp_path / "split.csv").write_text(f"stay_id,split\n{lines}")
    with pytest.raises(UserError, match=message):
        export.prepare(**{"split": tmp_path / "split.csv"} | options)
    assert not (export.folder / "out").exists()


def test_a_split_file_overrides_a_cohorts_split_and_its_share(tmp_path):
    export = Export(tmp_path)
    (tmp_path / "split.csv").write_text("stay_id,split\nE01,development\nE03,test")
    cohort = export.cohort("{split: time, test_share: 0.3}")
    assert export.prepare(cohort=cohort, split=tmp_path / "split.csv").manifest.test_stays == 1


def test_a_source_without_dates_is_not_split_by_time(tmp_path):
    with pytest.raises(UserError, match="does not tell a stay's time"):
        prepare("simulated", out=tmp_path / "data", split="time")
