"""Studies of simulated stays, given hospitals at random."""

import shutil

import numpy as np
import pandas as pd
import pytest

import rra_ray
from rra_ray import UserError
from rra_ray.analysis.overlap import find_overlap
from rra_ray.data.manifest import SplitNote
from rra_ray.data.sources.simulated import simulate
from rra_ray.data.split import assign_splits
from rra_ray.reporting.hospitals import hospital_groups
from rra_ray.reporting.material import gather
from rra_ray.stats.small_cells import MIN_CELL
from rra_ray.study.uses import describe_uses, log_use, split_name, whole_name
from tests.commands.building import LOGISTIC, build_study

pytestmark = pytest.mark.usefixtures("undrawn")

MAPPING = """
{labels: supplied, label_meaning: a return, made_up: true,
 stays: {file: stays.parquet, stay_id: stay_id, patient_id: patient_id, intime: intime,
         outtime: outtime, label: label, age: age, hospital: site},
 measurements: {file: stays.parquet, stay_id: stay_id, time: time, channels: {heart_rate: pulse}}}
"""


def hospitals(folder, seed=0, count=1200, **options):
    folder.mkdir(exist_ok=True)
    stays = simulate(0, count, 1, seed).stays.filter(["stay_id", "patient_id", "label", "age"])
    rng = np.random.default_rng(seed)
    start = pd.Timestamp("2020-01-01 08:10") + pd.to_timedelta(stays.index, "D")
    stays = stays.assign(intime=start, outtime=start + pd.Timedelta("1h"))
    stays["time"] = start + pd.Timedelta("10min")
    stays["pulse"] = rng.normal(80 + 9 * stays["label"], 9)
    stays["site"] = [f"H{number % 6}" for number in pd.factorize(stays["patient_id"])[0]]
    stays.to_parquet(folder / "stays.parquet")
    (folder / "mapping.yaml").write_text(MAPPING)
    return rra_ray.prepare("table", folder, out=folder / f"data{seed}", hours=1, **options)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hospitals")
    dataset = hospitals(folder, split="hospital", test_share=0.33)
    return build_study(folder / "study", dataset, folds=2, outer_folds=2, variants={"a": LOGISTIC})


@pytest.fixture
def study(trained, tmp_path):
    return rra_ray.Study(shutil.copytree(trained.path, tmp_path / "study"))


def test_the_report_tells_the_split_and_each_hospital(study):
    rra_ray.evaluate(study)
    methods = (study.path / "report/methods.txt").read_text()
    assert "Whole hospitals were held out: 2 of 6" in methods
    assert "grouped by hospital" in methods
    assert "hash of their identifier" not in methods
    table = pd.read_csv(study.path / "report/tables/subgroups-test.csv").query("By == 'Hospital'")
    assert ", ".join(table["Group"]) == study.manifest.split.held_out
    assert "between hospitals" in (study.path / "report/tables/tripod-ai.csv").read_text()


def test_the_headline_is_named_and_the_report_says_what_was_seen_first(study, tmp_path):
    first, second = (hospitals(tmp_path, seed, 300 + seed) for seed in (1, 2))
    rra_ray.evaluate(study, first, headline=True)
    rra_ray.evaluate(study, second)
    rra_ray.evaluate(study, first, headline=True)
    page = study.files.report_page.read_text()
    assert "data1 was named as the main evidence before any held-out stays" in page
    assert "data1 has been scored 2 times" in page
    assert "data2 has been scored once." in page
    assert "The test split has not been scored." in page
    assert [own.kind for own in gather(study).findings] == ["other", "outer", "other", "validation"]
    rra_ray.evaluate(study, second, headline=True)
    methods = (study.path / "report/methods.txt").read_text()
    assert "data2 had been scored, so the choice may follow the results" in methods
    assert gather(study).primary.title.endswith("data2")
    with pytest.raises(UserError, match="too few for a verdict"):
        rra_ray.evaluate(study, hospitals(tmp_path, 3, 25), headline=True)


def test_uses_are_counted_for_each_split_of_a_public_database(study):
    default = study.manifest.model_copy(update={"source": "eicu", "split": None})
    later = SplitNote(kind="time", method="", held_out="2015")
    study.manifest = default.model_copy(update={"split": later})
    assert split_name(default) == "eicu"
    log_use(study, "evaluate", split_name(default))
    assert "not been scored. Other test splits of the same data have been scored once" in (
        describe_uses(study)
    )
    log_use(study, "evaluate", split_name(study.manifest), whole_name(default))
    log_use(study, "evaluate", whole_name(default))
    assert describe_uses(study).startswith("The test split has been scored 2 times.")


def test_another_split_of_a_public_database_holds_the_default_test_patients(study, tmp_path):
    other = hospitals(tmp_path, 1, 300, split="time")
    other.manifest = other.manifest.model_copy(update={"source": "eicu"})
    study.manifest = study.manifest.model_copy(update={"source": "eicu", "split": None})
    stays = other.read()
    sides = assign_splits("eicu", stays["patient_id"].to_pylist())
    assert list(find_overlap(study, other, stays).tested) == [side == "test" for side in sides]


@pytest.mark.parametrize("seed", range(10))
def test_groups_of_hospitals_are_whole_and_never_small(seed):
    rng = np.random.default_rng(seed)
    count = 3 + 9 * seed
    names = pd.Series(rng.choice(count, 1500, p=rng.dirichlet(np.ones(count)))).astype(str)
    labels = (rng.random(1500) < 0.1).astype(int)
    groups = hospital_groups(names, lambda rows: True, labels).values()
    assert sorted(np.concatenate(list(groups))) == list(range(1500))
    assert sum(names[rows].nunique() for rows in groups) == names.nunique()
    assert min(labels[rows].sum() for rows in groups) >= MIN_CELL
    assert not hospital_groups(names, lambda rows: False, labels)
