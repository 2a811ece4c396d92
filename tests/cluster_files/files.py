import os
import shutil
import sys
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
CLUSTER = ROOT / "cluster"
CODE = {"pyproject.toml", "README.md", "LICENSE", "rra_ray", "search_spaces"}
SCRIPTS = {"cluster/setup.sh", "cluster/announce.py"}


def load(name):
    return yaml.safe_load((CLUSTER / name).read_text())


def tool(name):
    found = shutil.which(name, path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    return found or pytest.skip(f"needs {name}")


def stub(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/usr/bin/env bash\n{body}\n")
    path.chmod(0o755)
