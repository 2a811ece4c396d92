"""Someone else's study runs no code, and leads to none of the reader's files."""

import json

import pytest

import rra_ray
from rra_ray import UserError
from tests.commands.building import LOGISTIC, build_study


@pytest.mark.parametrize("name", ["report", ".lock", "trials/logistic-000/seed-0/test.parquet"])
def test_a_link_is_refused_and_its_target_left_alone(unscored, cohort, tmp_path, name):
    (own := tmp_path / "paper/tables/results.csv").parent.mkdir(parents=True)
    own.write_text("mine")
    (unscored.path / name).symlink_to(tmp_path / "paper" if name == "report" else own)
    commands = [rra_ray.Study, rra_ray.report, rra_ray.evaluate, rra_ray.explain]
    for command in (*commands, lambda path: rra_ray.predict(path, cohort)):
        with pytest.raises(UserError, match=f"{name} is a link"):
            command(unscored.path)
    assert own.read_text() == "mine"


def test_the_study_itself_may_be_reached_through_a_link(searched, tmp_path):
    (link := tmp_path / "latest").symlink_to(searched.path)
    assert rra_ray.Study(link).runs == searched.runs


def test_a_variant_named_like_a_path_stays_inside(cohort, tmp_path, undrawn):
    path = tmp_path / "a/b/study"
    study = build_study(path, cohort, variants={"../../out": LOGISTIC, "/": LOGISTIC})
    rra_ray.evaluate(study)
    assert set(study.trials.variant) == {"../../out", "/"}
    assert {folder.name for folder in path.glob("trials/*")} == {"out-000", "unnamed-000"}
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    assert all({path, tmp_path / "state"} & set(file.parents) for file in files)


@pytest.mark.parametrize("part", ["kind", "static", "temporal", "continuous", "discrete", "fusion"])
def test_code_named_only_by_a_member_of_a_stack_is_not_imported(
    unscored, cohort, tmp_path, monkeypatch, part
):
    (tmp_path / "theirs.py").write_text("raise SystemExit('imported')")
    monkeypatch.syspath_prepend(tmp_path)
    card = json.loads((file := unscored.path / "model/model.json").read_text())
    member = {key: card[key] for key in ("trial", "variant", "epochs", "workers")}
    member["settings"] = {"model": {part: "theirs:Part"}}
    file.write_text(json.dumps(card | {"stacked": [member]}))
    with pytest.raises(UserError, match=r"theirs:Part.*--trust-code"):
        rra_ray.predict(unscored, cohort)


@pytest.mark.parametrize("kind", ["logistic", "tandem"])
def test_the_file_of_code_vectors_is_not_read_again(cohort, tmp_path, kind):
    lines = (f"{code} {number % 3} 1" for number, code in enumerate(cohort.manifest.codes))
    (vectors := tmp_path / "vectors.txt").write_text("\n".join(lines))
    model = {"kind": kind, "code_embeddings": str(vectors), "code_width": 2}
    settings = {"inputs": {"codes": True}, "train": {"max_epochs": 1, "batch_size": 512}}
    study = build_study(tmp_path / "study", cohort, model=model, folds=2, **settings)
    before = rra_ray.predict(study, cohort)
    vectors.unlink()
    assert rra_ray.predict(study, cohort).equals(before)


@pytest.mark.parametrize("key", ["searched", "settings"])
def test_tune_does_not_trust_code_that_only_a_record_names(unscored, monkeypatch, key):
    monkeypatch.setattr("rra_ray.commands.tune._search", lambda *_: pytest.fail("it went on"))
    files = unscored.files
    file = files.run_record("logistic-000/seed-0") if key == "searched" else files.model_card
    named = {key: {"model": {"kind": "theirs:Part"}}}
    file.write_text(json.dumps(json.loads(file.read_text()) | named))
    then = rra_ray.dry_run if key == "searched" else rra_ray.load_model
    for command in (rra_ray.tune, then):
        with pytest.raises(UserError, match=r"theirs:Part.*--trust-code"):
            command(unscored.path)
