"""Each message about a study or a dataset on disk is followed as a user would follow it."""

import shutil

import pytest
import yaml

import rra_ray
from rra_ray import Study, UserError
from rra_ray.reporting.material import gather
from rra_ray.study.uses import read_uses
from tests.commands.building import BLIND, LOGISTIC, build_study

SETTINGS = {"name": "example", "folds": 2, "variants": {"logistic": LOGISTIC, "blind": BLIND}}
RUN = "trials/logistic-000/seed-0"


def cut(file):
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])


def flip(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)


def delete(file):
    file.unlink()


def predict(study, data):
    return rra_ray.predict(study, data)


def evaluate(study, data):
    return rra_ray.evaluate(study)


def report(study, data):
    return rra_ray.report(study)


def read_tables(study, data):
    return Study(study).trials, Study(study).folds, Study(study).predictions


def only_gather(patch):
    """A report reads all its files before it draws."""
    patch.setattr("rra_ray.reporting.build.write_report", lambda study, **_: gather(study))


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    data = rra_ray.prepare("simulated", out=folder / "data", stays=500, hours=2)
    data.read(columns=["stay_id", "age"]).to_pandas().to_csv(folder / "age.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(folder / "state"))
        only_gather(patch)
        study = build_study(folder / "study", data, **SETTINGS)
        rra_ray.evaluate(study, scores=folder / "age.csv")
        rra_ray.explain(study, stays=100)
        return study, rra_ray.predict(study, data)


@pytest.fixture
def data(whole):
    return whole[0].dataset().path


@pytest.fixture
def study(whole, tmp_path, monkeypatch):
    only_gather(monkeypatch)
    return shutil.copytree(whole[0].path, tmp_path / "study")


@pytest.fixture
def tune(tmp_path, monkeypatch):
    """The real command, whose search runs in this process. Returns whether it searched."""
    (space := tmp_path / "space.yaml").write_text(yaml.safe_dump(SETTINGS, sort_keys=False))

    def run(study, data):
        searches = []

        def search(*_):
            searches.append(build_study(study, rra_ray.Dataset(data), **SETTINGS))

        monkeypatch.setattr("rra_ray.commands.tune.run_driver", search)
        rra_ray.tune(space, data, out=study)
        return bool(searches)

    return run


@pytest.mark.parametrize(
    ("name", "damage", "command", "trains"),
    [
        (f"{RUN}/run.json", cut, predict, True),
        (f"{RUN}/run.json", delete, report, True),
        ("trials/blind-000/seed-0/run.json", delete, report, True),
        (f"{RUN}/validation.parquet", cut, report, True),
        (f"{RUN}/validation.parquet", delete, report, True),
        (f"{RUN}/fold-1.weights", flip, evaluate, True),
        (f"{RUN}/fold-0.weights", delete, evaluate, True),
        ("model/model.json", cut, predict, True),
        ("model/model.json", delete, predict, True),
        ("model/*.weights", cut, predict, True),
        ("model/*.weights", delete, predict, True),
        ("manifest.json", cut, predict, False),
        ("manifest.json", delete, report, False),
        ("trials.csv", delete, read_tables, False),
        ("folds.csv", lambda file: file.write_text(""), read_tables, False),
        ("predictions.parquet", cut, read_tables, False),
        (f"{RUN}/test.parquet", cut, report, False),
        (f"{RUN}/test.parquet", delete, report, False),
        ("evaluation/test/record.json", cut, report, False),
        ("evaluation/test/final.parquet", delete, report, False),
        ("evaluation/test/stays.parquet", cut, report, False),
        ("evaluation/test/scores.parquet", cut, report, False),
        ("explanation.json", cut, report, False),
    ],
)
def test_tune_mends_a_damaged_file(whole, study, data, tune, name, damage, command, trains):
    damage(next(study.glob(name)))
    with pytest.raises(UserError, match=r"`rra-ray tune( STUDY)?`"):
        command(study, data)
    assert tune(study, data) == trains
    command(study, data)
    assert predict(study, data).equals(whole[1])
    assert list(Study(study).trials["auc"]) == list(Study(whole[0].path).trials["auc"])


def test_a_whole_study_is_left_as_it_is(study, data, tune):
    before = {file: file.read_bytes() for file in study.rglob("*.*")}
    assert not tune(study, data)
    assert {file: file.read_bytes() for file in before} == before


def test_tune_writes_lost_curves_again(study, data, tune):
    curves = set(study.glob("curves/*/*"))
    shutil.rmtree(study / "curves")
    assert not tune(study, data)
    assert set(study.glob("curves/*/*")) == curves != set()


def test_lost_test_results_are_asked_for_and_not_scored_unasked(study, data, tune):
    uses = read_uses(Study(study))
    delete(study / RUN / "fold-0.weights")
    tune(study, data)
    assert read_uses(Study(study)) == uses
    assert "Run rra-ray evaluate again" in " ".join(gather(Study(study)).warnings)
    rra_ray.evaluate(study)
    assert gather(Study(study)).test


def test_a_damaged_use_still_counts(study):
    uses = len(read_uses(Study(study)))
    cut(next(study.glob("evaluation/uses/*/*.json")))
    rra_ray.evaluate(study)
    assert len(read_uses(Study(study))) == uses + 1


@pytest.mark.parametrize("damage", [cut, delete, lambda file: file.write_text("settings: [")])
def test_without_its_settings_a_study_is_kept_and_another_is_begun(study, data, tune, damage):
    damage(study / "study.yaml")
    with pytest.raises(UserError, match="another --out"):
        tune(study, data)
    assert (study / RUN / "run.json").exists()
    assert tune(study.with_name("another"), data)


@pytest.mark.parametrize(
    ("left_behind", "remedy"),
    [("nothing", "evaluate"), ("other stays", "tune"), ("a damaged copy", "evaluate")],
)
def test_a_study_follows_its_dataset(study, data, tune, tmp_path, remedy, left_behind):
    tune(study, old := shutil.copytree(data, tmp_path / "old"))
    new = old.rename(tmp_path / "new")
    if left_behind == "other stays":
        rra_ray.prepare("simulated", out=old, stays=50, hours=2)
    elif left_behind == "a damaged copy":
        cut(next(shutil.copytree(new, old).rglob("*.parquet")))
    with pytest.raises(UserError, match=f"`rra-ray {remedy} STUDY`.* --data"):
        rra_ray.evaluate(study)
    if remedy == "tune":
        assert not tune(study, new)
    else:
        assert rra_ray.evaluate(study, new).kind == "test"
    assert Study(study).dataset().path == new
    assert not gather(Study(study)).warnings


@pytest.mark.parametrize("name", ["manifest.json", "stays/part-00000.parquet"])
@pytest.mark.parametrize("damage", [cut, delete])
def test_a_damaged_dataset_is_prepared_anew(study, data, tmp_path, name, damage):
    damage((copy := shutil.copytree(data, tmp_path / "copy")) / name)
    with pytest.raises(UserError, match="`rra-ray prepare` in an empty folder"):
        predict(study, copy)
    shutil.rmtree(copy)
    assert len(predict(study, rra_ray.prepare("simulated", out=copy, stays=50, hours=2))) == 50


def test_outside_scores_are_kept_replaced_and_removed(study, data, tmp_path):
    def compared(**options):
        return set(rra_ray.evaluate(study, **options).evidence.risks) - {"logistic", "blind"}

    ages = rra_ray.Dataset(data).read(columns=["stay_id", "age"]).to_pandas()
    ages.rename(columns={"age": "years"}).to_csv(tmp_path / "years.csv", index=False)
    assert compared() == {"age"}
    assert compared(scores=tmp_path / "years.csv") == {"years"}
    assert compared(scores="none") == set()
