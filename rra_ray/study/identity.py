"""Creating a study folder, or checking that the one there is the same study."""

import hashlib
import json
import os
import platform
from collections.abc import Sequence
from importlib.metadata import packages_distributions, version
from itertools import filterfalse
from pathlib import Path
from typing import Any

import yaml

from rra_ray.config.dotted import flatten
from rra_ray.config.own_classes import NOTEBOOK_MODULE, module_file
from rra_ray.config.own_files import import_paths, own_file_hashes
from rra_ray.config.space import SearchSpace, slug
from rra_ray.data.dataset import Dataset
from rra_ray.errors import UserError
from rra_ray.storage import (
    Damaged,
    Location,
    files_under,
    locate,
    remove_partial_files,
    write_atomically,
)
from rra_ray.study.budget import read_account
from rra_ray.study.layout import Layout
from rra_ray.study.plan import has_runs_left
from rra_ray.study.study import DataNote, Study, StudyFile

_LIBRARIES = ("rra-ray", "torch", "ray", "numpy", "pandas", "pyarrow", "scikit-learn", "lightgbm")


def describe_study(
    space: SearchSpace, dataset: Dataset, own_files: dict[str, str], *, demo: bool
) -> StudyFile:
    manifest, libraries = dataset.manifest, (*_LIBRARIES, *_named_libraries(space))
    return StudyFile(
        settings=space,
        data=DataNote(
            path=None if demo else str(dataset.path),
            fingerprint=manifest.fingerprint,
            label=manifest.label,
            simulated=manifest.simulated,
        ),
        own_files=own_files,
        versions={"python": platform.python_version()} | {n: version(n) for n in libraries},
    )


def _named_libraries(space: SearchSpace) -> list[str]:
    """CatBoost if it is used, and the packages that hold the classes named by import path."""
    modules = sorted({path.replace(":", ".").partition(".")[0] for path in import_paths(space)})
    owners = packages_distributions() if modules else {}
    catboost = any(own.model.kind == "catboost" for _, own in space.extremes())
    return ["catboost"] * catboost + [name for own in modules for name in owners.get(own, ())]


def default_location(record: StudyFile) -> Location:
    space = record.settings.without_presentation()
    # Defaults stay out of the hash, so that a release with a new setting still finds the study.
    settings = space.model_dump(mode="json", exclude_defaults=True, exclude={"refit"})
    identity = json.dumps([settings, record.data.fingerprint, record.own_files], sort_keys=True)
    digest = hashlib.sha256(identity.encode()).hexdigest()[:8]
    return runs_folder() / f"{slug(space.name)}-{digest}"


def runs_folder() -> Location:
    return locate(os.environ.get("RRA_RUNS") or "runs")


def claim_folder(path: Location) -> None:
    if Layout(path).study_file.exists():
        return
    if files_under(path):
        raise UserError(f"{path} holds other files and is not a study; choose another --out.")
    if isinstance(path, Path):
        path.mkdir(parents=True, exist_ok=True)
        path.chmod(0o700)  # Predictions are patient data.


def check_same_study(path: Location, record: StudyFile) -> None:
    """More trials, time and variants extend a study, and edited code replaces a part of it."""
    if not Layout(path).study_file.exists() or not (stored := Study(path)).files.run_records():
        return
    space = record.settings
    old, new = (_fixed_settings(own, list(stored.space.variants)) for own in (stored.space, space))
    differences = [
        f"{key} was {old.get(key, 'absent')} and is now {new.get(key, 'absent')}"
        for key in sorted(old.keys() | new.keys())
        if old.get(key, "absent") != new.get(key, "absent")
    ]
    if space.trials < stored.space.trials:
        differences.append(f"trials was {stored.space.trials} and cannot fall to {space.trials}")
    if record.data.fingerprint != stored.record.data.fingerprint:
        differences.append("the data differ from those that it was trained on")
    differences += [
        f"{name} is no longer among your own files (work in its folder)"
        for name in _named_files(stored.space)
        if name in stored.record.own_files.keys() - record.own_files.keys()
    ]
    if differences:
        raise UserError(
            f"{path} holds a different study: {'; '.join(differences)}. "
            "Restore that, or choose another --out."
        )


def edited_variants(old: StudyFile, new: StudyFile, import_folders: Sequence[str]) -> list[str]:
    """Those of both whose own code or code vectors differ."""
    return [
        name
        for name in new.settings.variants
        if name in old.settings.variants and (old.own_files or new.own_files)
        if import_paths(old.settings, name) != import_paths(new.settings, name)
        or own_file_hashes(new.settings, import_folders, name).items() - old.own_files.items()
    ]


def trained_alike(old: StudyFile, new: StudyFile, import_folders: Sequence[str]) -> set[str]:
    """The variants whose trials would be the same in both."""

    def recipe(record: StudyFile, variant: str) -> object:
        space = record.settings
        budget = space.trials, space.budget_minutes
        # A library that only one of them names serves none of the variants that they share.
        versions = [record.versions[name] for name in old.versions if name in new.versions]
        return _fixed_settings(space, [variant]), budget, record.data.fingerprint, versions

    shared = old.settings.variants.keys() & new.settings.variants.keys()
    alike = {name for name in shared if recipe(old, name) == recipe(new, name)}
    return alike - set(edited_variants(old, new, import_folders))


def write_study(path: Location, record: StudyFile, dataset: Dataset) -> Study:
    remove_partial_files(path)
    files = Layout(path)
    if "refit" not in record.settings.model_fields_set and files.study_file.exists():
        # A retrained model is replaced only when that is asked for.
        space = record.settings.model_copy(update={"refit": Study(path).space.refit})
        record = record.model_copy(update={"settings": space})
    if files.study_file.exists() and _trains_nothing(stored := Study(path), record):
        # The methods must go on naming the versions that trained the models.
        record = record.model_copy(update={"versions": stored.record.versions})
    for module in filter(NOTEBOOK_MODULE.fullmatch, record.own_files):
        write_atomically(files.module(module), module_file(module).read_bytes())
    _write_record(files.study_file, record)
    write_atomically(files.manifest, dataset.manifest.model_dump_json(indent=2))
    if record.data.path is None:
        dataset.copy_to(files.demo_dataset)
    return Study(path, trust_code=True)


def has_moved_to(study: Study, dataset: Dataset) -> bool:
    """Whether `dataset` is the study's own, which is no longer whole where the study looks."""
    if dataset.manifest.fingerprint != study.record.data.fingerprint:
        return False
    try:
        study.dataset().read("test")
    except UserError:
        return True
    return False


def point_to(study: Study, dataset: Dataset) -> Study:
    data = study.record.data.model_copy(update={"path": str(dataset.path)})
    _write_record(study.files.study_file, study.record.model_copy(update={"data": data}))
    return Study(study.path, trust_code=study.trust_code)


def _trains_nothing(stored: Study, new: StudyFile) -> bool:
    try:
        spent = read_account(stored.path).is_spent(new.settings)
        left = has_runs_left(new.settings, stored.runs, spent=spent)
    except Damaged:
        return False
    return not left and stored.record.own_files == new.own_files


def _write_record(file: Location, record: StudyFile) -> None:
    content = yaml.safe_dump(record.model_dump(mode="json"), sort_keys=False).encode()
    if not file.exists() or file.read_bytes() != content:
        write_atomically(file, content)


def _named_files(space: SearchSpace) -> list[str]:
    """What the settings name themselves, unlike a helper that an edit may do away with."""
    modules = {path.partition(":")[0] for path in import_paths(space)}
    vectors = {own.model.code_embeddings or "" for _, own in space.extremes()}
    return sorted(filterfalse(NOTEBOOK_MODULE.fullmatch, modules | vectors))


def _fixed_settings(space: SearchSpace, variants: list[str]) -> dict[str, Any]:
    space = space.without_presentation()
    values = space.model_dump(mode="json", exclude={"trials", "budget_minutes", "final", "refit"})
    values["variants"] = {
        name: arm | {"published": None}
        for name, arm in values["variants"].items()
        if name in variants
    }
    # The digest in such a name is a matter of code, not of settings.
    return flatten(json.loads(NOTEBOOK_MODULE.sub("notebook", json.dumps(values))))
