"""Which changes extend a study, which are refused, and what a stranger's study may do."""

import pytest
import yaml

from rra_ray import Study, UserError, prepare
from rra_ray.config.own_files import own_file_hashes
from rra_ray.config.space_file import load_space
from rra_ray.study import identity
from rra_ray.study.run import Run
from rra_ray.study.run_store import RunStore


def describe(dataset, folder=".", **overrides):
    space = load_space("fusion", overrides).space
    files = own_file_hashes(space, [str(folder)])
    return identity.describe_study(space, dataset, files, demo=False)


def begin(path, record, dataset):
    study = identity.write_study(path, record, dataset)
    RunStore(study).save(Run(variant="dsaf", index=0, seed=0))
    return path


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"folds": 4}, "folds was 5 and is now 4"),
        ({"trials": 11}, "cannot fall to 11"),
        ({"variants.saf": None}, "variants.saf.changes.model.fusion was saf and is now absent"),
        ({"variants.saf.train.lr": 0.1}, "variants.saf.changes.train.lr was absent"),
        ({"asha": None}, "asha.grace_epochs was 4"),
    ],
)
def test_a_changed_setting_is_named_and_gets_its_own_folder(
    simulated, tmp_path, overrides, message
):
    stored, changed = describe(simulated), describe(simulated, **overrides)
    begin(tmp_path, stored, simulated)
    identity.check_same_study(tmp_path, describe(simulated, trials=20, **{"variants.new": {}}))
    with pytest.raises(UserError, match=message):
        identity.check_same_study(tmp_path, changed)
    assert identity.default_location(stored) != identity.default_location(changed)


def test_changed_data_and_lost_code_are_refused_and_edited_code_is_noticed(simulated, tmp_path):
    own = {"model.kind": "mine:Net"}
    (tmp_path / "mine.py").write_text("from helper import Net")
    (tmp_path / "helper.py").write_text("import torch; Net = 1")
    path = begin(tmp_path / "study", describe(simulated, tmp_path, **own), simulated)
    other = prepare("simulated", out=tmp_path / "other", stays=50)
    with pytest.raises(UserError, match="the data differ"):
        identity.check_same_study(path, describe(other, tmp_path, **own))
    (tmp_path / "helper.py").write_text("Net = 2")
    edited = describe(simulated, tmp_path, **own)
    assert "dsaf" in identity.edited_variants(Study(path).record, edited, [str(tmp_path)])
    (tmp_path / "mine.py").unlink()
    with pytest.raises(UserError, match="mine is no longer among your own files"):
        identity.check_same_study(path, describe(simulated, tmp_path, **own))


def test_a_folder_with_other_files_is_left_alone(tmp_path):
    (tmp_path / "thesis.tex").write_text("")
    with pytest.raises(UserError, match="is not a study"):
        identity.claim_folder(tmp_path)


def test_an_empty_folder_is_made_private(tmp_path):
    tmp_path.chmod(0o755)
    identity.claim_folder(tmp_path)
    assert tmp_path.stat().st_mode & 0o777 == 0o700


def test_a_damaged_record_is_named(simulated, tmp_path):
    (
        begin(tmp_path, describe(simulated), simulated) / "trials/dsaf-000/seed-0/run.json"
    ).write_text("")
    with pytest.raises(UserError, match=r"run\.json is damaged"):
        Study(tmp_path).best_trials()


def test_a_newer_format_is_refused(simulated, tmp_path):
    file = begin(tmp_path, describe(simulated), simulated) / "study.yaml"
    file.write_text(yaml.safe_dump(yaml.safe_load(file.read_text()) | {"format_version": 99}))
    with pytest.raises(UserError, match="format version 99"):
        Study(tmp_path)


def test_refit_changes_only_when_it_is_given(simulated, tmp_path):
    def continued(**given):
        space = load_space("baselines", given).space
        record = identity.describe_study(space, simulated, {}, demo=False)
        refit = identity.write_study(tmp_path, record, simulated).space.refit
        return refit, identity.default_location(record)

    refits, places = zip(
        continued(), continued(refit=True), continued(), continued(refit=False), strict=True
    )
    assert refits == (False, True, True, False) and len(set(places)) == 1
