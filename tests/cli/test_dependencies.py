import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[2]


def imported_names(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


def test_every_imported_package_is_declared():
    requirements = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    declared = {re.match(r"[\w-]+", requirement)[0] for requirement in requirements}
    modules = {
        name.partition(".")[0]
        for file in (ROOT / "rra_ray").rglob("*.py")
        for name in imported_names(file)
    }
    # Triton comes with torch's CUDA builds, and is used only where it is found.
    modules -= {"rra_ray", "triton", *sys.stdlib_module_names}
    homes = packages_distributions()
    assert {homes[module][0].lower().replace("_", "-") for module in modules} <= declared
