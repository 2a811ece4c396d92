"""What `tune` takes back in a study with pruned trials, further seeds or outer folds."""

import os

import pytest
import yaml

import rra_ray
from rra_ray import Study, UserError
from rra_ray.study.events import events_folder
from rra_ray.study.plan import next_runs
from rra_ray.study.repair import reopen_damaged
from tests.commands.building import LOGISTIC, build_study


def to_redo(study):
    reopen_damaged(study.path)
    return next_runs(study.space, Study(study.path).runs)


@pytest.mark.parametrize(("trial", "prunable"), [("network-000", False), ("network-001", True)])
def test_a_run_keeps_its_settings_and_a_finished_one_is_not_pruned(unscored, trial, prunable):
    before = unscored.runs[f"{trial}/seed-0"]
    unscored.folder(before).predictions("validation").unlink()
    (run,) = to_redo(unscored)
    assert (run.key, run.searched, run.epochs) == (before.key, before.searched, [])
    assert run.prunable == prunable
    assert not events_folder(unscored, before).exists()


@pytest.mark.parametrize(
    ("lost", "left"),
    [
        ("logistic-000/seed-1/run.json", {0}),
        ("logistic-000/seed-0/run.json", set()),
        ("logistic-000-outer1/seed-1/outer.parquet", {0, 1}),
    ],
)
def test_only_a_lost_first_seed_takes_others_along(simulated, tmp_path, lost, left):
    settings = {"folds": 2, "seeds": 2, "outer_folds": 2, "variants": {"logistic": LOGISTIC}}
    study = build_study(tmp_path, simulated, **settings)
    (study.files.runs / lost).unlink()
    assert [run.key for run in to_redo(study)] == [lost.rpartition("/")[0]]
    assert {run.seed for run in Study(tmp_path).runs.values() if run.outer_fold is None} == left
    assert study.files.model_card.exists() == bool(left)


def test_tune_stops_when_its_code_vectors_change(simulated, tmp_path, monkeypatch):
    (vectors := tmp_path / "vectors.txt").write_text("401 1 2")
    model = {"kind": "logistic", "code_embeddings": str(vectors), "code_width": 2}
    (space := tmp_path / "space.yaml").write_text(yaml.safe_dump({"model": model}))

    def search(request, progress, check):
        check()
        os.utime(vectors, (0, 0))
        check()

    monkeypatch.setattr("rra_ray.commands.tune.run_driver", search)
    with pytest.raises(UserError, match=r"vectors\.txt changed during the search"):
        rra_ray.tune(space, simulated.path, out=tmp_path / "study")
