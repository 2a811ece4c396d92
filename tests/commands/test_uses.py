import shutil
from pathlib import Path

from rra_ray import Study
from rra_ray.study.uses import describe_uses, log_use, read_uses, split_name


def test_a_damaged_use_still_counts_and_a_stray_file_does_not(tmp_path):
    stored = Path(__file__).parents[1] / "stored/version-1/study"
    study = Study(shutil.copytree(stored, tmp_path / "study"))
    log_use(study, "evaluate", split_name(study.manifest))
    copies = [next(folder.rglob("*.json")) for folder in (tmp_path / "state", study.files.uses)]
    copies[1].with_name("notes.txt").write_text("mine")
    for file, command in zip(copies, ("evaluate", "unknown"), strict=True):
        file.write_text("{")
        assert [use.command for use in read_uses(study)] == [command]
        assert describe_uses(study) == "The test split has been scored once."
