"""Help, completion and refusals, none of which may wait for a heavy library."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from rra_ray.cli import main

BIN = Path(sys.executable).parent
HEAVY = {"torch", "ray", "pandas", "numpy", "pyarrow", "sklearn", "matplotlib"}
COMPLETE = {
    "bash": 'eval "$(rra-ray completion bash)"; COMP_WORDS=($LINE); COMP_CWORD=2; '
    '_rra_ray_completion rra-ray; echo "${COMPREPLY[@]}"',
    "zsh": "compdef() { : }; _path_files() { : }; compadd() { echo ${(P)@[-1]} }; "
    'eval "$(rra-ray completion zsh)"; words=(${=LINE}); CURRENT=3; _rra_ray_completion',
    "fish": 'rra-ray completion fish | source; complete --do-complete "$LINE"',
}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--help", "Commands:"),
        ("--version", "version 0."),
        ("tune --help", "Bundled spaces: baselines"),
        ("tune bad.yaml", "Error: bad.yaml: unknown key 'fold'"),
        ("tune fusion --set folds=1", "folds is 1"),
        ("schema space", "$defs"),
        ("copy here", "Files copied"),
    ],
)
def test_no_heavy_library_is_imported(tmp_path, arguments, words):
    (tmp_path / "bad.yaml").write_text("fold: 3")
    command = [sys.executable, "-X", "importtime", BIN / "rra-ray", *arguments.split()]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert words in result.stdout + result.stderr
    assert imported & {"click", *HEAVY} == {"click"}


@pytest.mark.parametrize("name", main.commands)
def test_every_help_has_an_example(name):
    examples = CliRunner().invoke(main, [name, "--help"]).stdout.partition("Examples:")[2]
    assert f"rra-ray {name} " in examples


@pytest.mark.parametrize("shell", COMPLETE)
def test_a_shell_completes_bundled_spaces(tmp_path, shell):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    env = {"PATH": f"{BIN}:{os.environ['PATH']}", "HOME": tmp_path, "LINE": "rra-ray tune fu"}
    result = subprocess.run(
        [shell, "-c", COMPLETE[shell]], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert result.stdout.split() == ["fusion"], result.stderr
