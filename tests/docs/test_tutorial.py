"""The tutorial, followed in a shell and in an empty folder, on the data that it names."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from rra_ray.data.sources.physionet_release import RELEASE_URL
from tests.docs.examples import PAGES, blocks

PAGE = "docs/tutorial.md"
# In place of the download: curl -fL URL -o FILE.
CURL = f'curl() {{ cp "$RELEASE${{2#{RELEASE_URL}}}" "$4"; }}\n'
DECIMAL = re.compile(r"[-+\N{MINUS SIGN}]?(\d*\.\d+)")


def on_the_page(*languages):
    return [block.text for block in blocks(*languages) if block.page == PAGE]


def words(line):
    """Without the figures, whose last digit may differ between machines."""
    return DECIMAL.sub("#", line).split()


def is_like(shown, line):
    figures = ([float(figure) for figure in DECIMAL.findall(own)] for own in (shown, line))
    return words(shown) == words(line) and next(figures) == pytest.approx(next(figures), abs=0.011)


@pytest.mark.ray
def test_the_commands_give_what_the_page_shows(real_data, tmp_path):
    # As long as a Mac's, which leaves no room for Ray's sockets.
    (temporary := tmp_path / "var/folders/zz/zyxvpxvq6csfxvn_n0000000000000/T").mkdir(parents=True)
    (folder := tmp_path / "tutorial").mkdir()
    for file in on_the_page("yaml"):
        (folder / file.split()[1]).write_text(file)
    commands = [block for block in on_the_page("sh") if "pip install" not in block]
    own = {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "RELEASE": str(real_data / "physionet2012"),
        "TMPDIR": str(temporary),
        "XDG_STATE_HOME": str(tmp_path / "state"),
        "COLUMNS": "100",
    }
    done = subprocess.run(
        ["bash", "-ec", CURL + "".join(commands)],
        cwd=folder,
        env=os.environ | own,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, done.stdout

    printed = done.stdout.splitlines()
    shown = [line for block in on_the_page("text") for line in block.splitlines()]
    missing = [own for own in shown if own != "..." and not any(is_like(own, p) for p in printed)]
    assert shown and not missing, done.stdout
    named = re.findall(r"`(study/[\w./-]+)`", PAGES[PAGE])
    assert named and not [path for path in named if not (folder / path).exists()]
    assert not list(temporary.glob("rra-*"))
