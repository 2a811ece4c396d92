"""After an edit to the user's model: keeps the trials that still hold, and loses no other.

An earlier version is always a whole study, beside this one or inside it.
"""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rra_ray.config.space import slug
from rra_ray.errors import UserError
from rra_ray.storage import Location, files_under, remove_folder, write_atomically
from rra_ray.study.final_model import read_card
from rra_ray.study.held_out import Record, held_out_sets
from rra_ray.study.identity import default_location, edited_variants, trained_alike
from rra_ray.study.layout import Layout
from rra_ray.study.records import read_record
from rra_ray.study.run import Run
from rra_ray.study.study import Study, StudyFile

_LOG = logging.getLogger("rra_ray")


@dataclass(frozen=True)
class Reuse:
    path: Location
    edited: list[str]
    """The variants whose trials here were trained with other code."""
    borrowed: dict[str, Study]
    """For a variant without trials here, another version of the study that has them."""

    def runs(self) -> dict[str, Run]:
        """Those that the study holds once this is carried out."""
        held = [run for run in _runs(self.path) if run.variant not in self.edited]
        more = [run for name, study in self.borrowed.items() for run in _ended(study, name)]
        return {run.key: run for run in held + more}

    def set_aside(self) -> None:
        """Call it while study.yaml still names the old code, so that it can be done again."""
        if not self.edited:
            return
        study = Study(self.path)
        copy = _unused(study.files.earlier / default_location(study.record).name)
        files = [file for file in files_under(self.path) if not _inside(file, study.files.earlier)]
        # Without study.yaml, a copy that is cut short passes for no study.
        _copy(sorted(files, key=lambda file: file == study.files.study_file), self.path, copy)
        trials = {run.trial for run in _runs(self.path) if run.variant in self.edited}
        _forget_results(study, trials)
        for trial in trials:
            remove_folder(study.files.runs / trial)
        _LOG.warning(
            f"The code of {', '.join(self.edited)} has changed. The study as it was is in {copy}."
        )

    def borrow(self) -> None:
        for variant, study in self.borrowed.items():
            for run in _ended(study, variant):
                record, folder = study.files.run_record(run.key), study.folder(run)
                # Held-out stays are scored only when that is asked for.
                rest = files_under(folder.path).keys() - {record, folder.predictions("test")}
                _copy([record, *rest], study.path, self.path)
            _LOG.warning(f"The trials of {variant} are taken from {study.path}, not trained again.")


def plan_reuse(path: Location, record: StudyFile, import_folders: Sequence[str]) -> Reuse:
    trained = {run.variant for run in _runs(path)}
    edited = edited_variants(Study(path).record, record, import_folders) if trained else []
    edited = [name for name in edited if name in trained]
    lacking = [name for name in record.settings.variants if name in edited or name not in trained]
    borrowed: dict[str, Study] = {}
    for folder in _versions(path, record) if lacking and record.own_files else ():
        with suppress(UserError, OSError):
            other = Study(folder)
            for name in set(lacking) & trained_alike(other.record, record, import_folders):
                most = len(_ended(borrowed[name], name)) if name in borrowed else 0
                if len(_ended(other, name)) > most:
                    borrowed[name] = other
    return Reuse(path, edited, dict(sorted(borrowed.items())))


def _versions(path: Location, record: StudyFile) -> list[Location]:
    folders = _folders(Layout(path).earlier)
    if path == default_location(record):
        start = f"{slug(record.settings.name)}-"
        folders += [own for own in _folders(path.parent) if own.name.startswith(start)]
    return [folder for folder in folders if folder != path]


def _folders(parent: Location) -> list[Location]:
    absent = isinstance(parent, Path) and not parent.is_dir()
    return [] if absent else sorted(parent.iterdir(), key=str)


def _runs(path: Location) -> list[Run]:
    """Those with a damaged record are mended later."""
    runs = []
    for file in Layout(path).run_records() if Layout(path).study_file.exists() else ():
        with suppress(UserError):
            runs.append(read_record(Run, file))
    return runs


def _ended(study: Study, variant: str) -> list[Run]:
    own = (run for run in study.runs.values() if run.variant == variant)
    return [run for run in own if run.status not in ("running", "stopped") and not run.retry]


def _forget_results(study: Study, trials: set[str]) -> None:
    """New trials take the same names, and may even reach the same scores with other risks."""
    files, weighed = study.files, trials
    with suppress(UserError):
        weighed = read_card(study).weighed
    if weighed & trials:
        files.model_card.unlink(missing_ok=True)
    for trial in trials:
        remove_folder(files.retraining / trial)
    for held_out in held_out_sets(study):
        with suppress(UserError):
            stale = Record(selection="", title=held_out.record.title)
            write_atomically(held_out.record_file, stale.model_dump_json())
    for file in (files.explanation, files.report_page, files.budget):
        file.unlink(missing_ok=True)
    for file in files_under(files.curves):
        if file.parent.name.partition(" ")[0] in trials:
            remove_folder(file.parent)


def _unused(folder: Location) -> Location:
    while Layout(folder).study_file.exists():
        folder = folder.parent / f"{folder.name}+"
    return folder


def _inside(file: Location, folder: Location) -> bool:
    return str(file).startswith(f"{folder}/")


def _copy(files: Sequence[Location], source: Location, target: Location) -> None:
    for file in files:
        write_atomically(target / str(file).removeprefix(f"{source}/"), file.read_bytes())
