import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner
from hatchling.builders.wheel import WheelBuilder

from rra_ray.cli import main
from rra_ray.config.bundled import bundled_spaces

ROOT = Path(__file__).parents[2]


def copy(*arguments):
    return CliRunner().invoke(main, ["copy", *map(str, arguments)])


def install(source, target):
    """Build a wheel and unpack it, as pip would."""
    [wheel] = WheelBuilder(str(source)).build(directory=str(target), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(target)
        return {name: archive.read(name) for name in archive.namelist()}


def test_copying_again_keeps_edits_and_restores_what_is_missing(tmp_path):
    folder = tmp_path / "mon étude"
    assert copy(folder).exit_code == 0
    assert [path.name for path in folder.iterdir()] == ["search_spaces"]
    edited, removed = folder / "search_spaces/fusion.yaml", folder / "search_spaces/table2.yaml"
    edited.write_text("folds: 3")
    removed.unlink()
    output = copy(folder).stdout
    assert edited.read_text() == "folds: 3"
    assert removed.read_text() == bundled_spaces()["table2"].read_text()
    assert output.count("Kept") == 1
    assert f"Kept your {edited}" in output


@pytest.mark.parametrize("name", ["pyproject.toml", "rra_ray/errors.py"])
def test_two_versions_of_the_code_are_never_mixed(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("# another version")
    result = copy(tmp_path, "--cluster")
    assert (result.exit_code, name in result.stderr) == (1, True)
    assert not (tmp_path / "cluster").exists()


def test_a_wheel_copies_out_all_that_a_cluster_needs_to_install_it(tmp_path):
    site, folder = tmp_path / "site", tmp_path / "study"
    original = install(ROOT, site)
    run = f"import rra_ray.cli as c; assert c.__file__.startswith({str(site)!r}); c.main()"
    subprocess.run(
        [sys.executable, "-P", "-c", run, "copy", folder, "--cluster"],
        env=os.environ | {"PYTHONPATH": str(site)},
        check=True,
    )
    for launcher in ("gpu.yaml", "on-premises.yaml"):
        mounts = yaml.safe_load((folder / "cluster" / launcher).read_text())["file_mounts"]
        node = tmp_path / launcher
        (node / "cluster").mkdir(parents=True)
        for path in mounts.values():
            send = shutil.copytree if (folder / path).is_dir() else shutil.copy
            send(folder / path, node / path)
        assert "rra_ray/bundled/search_spaces/fusion.yaml" in install(node, node / "site")
    assert install(folder, tmp_path / "again") == original
