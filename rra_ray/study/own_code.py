"""The user's code that a study names: whether it may run, and whether it is what was trained."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from rra_ray.config.own_classes import install, module_name, notebook_modules
from rra_ray.config.own_files import changed_modules, reload_edited
from rra_ray.errors import UserError
from rra_ray.study.layout import Layout


def admit_code(files: Layout, import_paths: Sequence[str], trusted: bool) -> None:
    """Makes the code importable, without importing it yet."""
    if import_paths and not trusted:
        raise UserError(
            f"This model runs code that its study names: {', '.join(import_paths)}. "
            "A classifier named so is stored as a pickle, which can run any code. "
            "If you trust the study, pass --trust-code, or trust_code=True in Python."
        )
    for module in notebook_modules(import_paths):
        file = files.module(module)
        if not file.exists() or module_name(source := file.read_bytes()) != module:
            raise UserError(
                f"{file} is missing or has changed since this study was trained. Restore it, or "
                "call `tune` again with the class as it was."
            )
        install(source)


def check_unchanged(import_paths: Sequence[str], recorded: Mapping[str, str]) -> None:
    """Old weights under edited code would give risks that no trial earned."""
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    for module in changed_modules(import_paths, recorded, sys.path):
        raise UserError(
            f"The module {module} has changed since this study was trained. Restore it, or run "
            "`rra-ray tune` again, which trains only the variants that use it."
        )
    reload_edited(import_paths, recorded)
