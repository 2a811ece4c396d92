"""A study folder, opened for reading. Opening one imports neither torch nor the user's code."""

import io
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from rra_ray.config.base import Settings
from rra_ray.config.relevance import distinct
from rra_ray.config.space import SearchSpace
from rra_ray.config.train import TrialSettings
from rra_ray.config.yaml_file import parse_yaml
from rra_ray.data.dataset import Dataset
from rra_ray.data.manifest import Manifest
from rra_ray.errors import UserError
from rra_ray.parquet import read_parquet
from rra_ray.shown import Shown
from rra_ray.storage import Location, check_format, damaged, locate
from rra_ray.study import own_code
from rra_ray.study.layout import Layout
from rra_ray.study.lock import in_use, is_locked
from rra_ray.study.records import read_record, read_stored, read_weights
from rra_ray.study.run import Run, Trial, best_trial, group_trials
from rra_ray.training.job import RunFolder

if TYPE_CHECKING:
    from rra_ray.training.learner import Predictor

FORMAT_VERSION = 1


class DataNote(Settings):
    path: str | None
    """None for a demo, whose dataset lies inside the study."""
    fingerprint: str
    label: str
    simulated: bool


class StudyFile(Settings):
    format_version: int = FORMAT_VERSION
    settings: SearchSpace
    data: DataNote
    own_files: dict[str, str]
    """Hashes of the user's modules and code vectors."""
    versions: dict[str, str]


_VOUCHED: dict[Location, StudyFile] = {}


class Study(Shown):
    """Tables are read once; open the study again to see later changes."""

    def __init__(self, path: "str | Location | Study", *, trust_code: bool = False) -> None:
        if isinstance(path, Study):
            trust_code, path = trust_code or path.trust_code, path.path
        self.path: Location = locate(path)
        self.files = Layout(self.path)
        self.trust_code: bool = trust_code
        file = self.files.study_file
        if not file.exists():
            raise UserError(f"{path} is not a study: it has no {file.name}.")
        if isinstance(self.path, Path):
            _refuse_links(self.path)
        try:
            self.record = _read_study_file(file)
        except UserError as error:
            remedy = "Restore the file, or run `rra-ray tune` with another --out."
            raise UserError(f"{error}\n{remedy}") from None

    @cached_property
    def space(self) -> SearchSpace:
        """A variant whose trials drew an idle setting, or a repeat, goes on as it began."""
        space = self.record.settings
        idle = {variant: keys for variant in space.variants if (keys := space.idle_in(variant))}
        mixed = [variant for variant in space.variants if "model.kind" in space.search_of(variant)]
        runs = self.runs.values() if idle or mixed else ()
        drawn = {
            v: {r.index: r.searched for r in runs if r.variant == v and r.searched} for v in mixed
        }
        return space.searching_idly(
            (run.variant for run in runs if run.searched.keys() & idle.get(run.variant, ())),
            (v for v, points in drawn.items() if len(distinct(points.values())) < len(points)),
        )

    @cached_property
    def manifest(self) -> Manifest:
        """That of the dataset searched on, kept here so that the study stands alone."""
        return read_record(Manifest, self.files.manifest)

    @property
    def label(self) -> str:
        return self.record.data.label

    def dataset(self) -> Dataset:
        place = self.record.data.path
        remedy = (
            "Put the study's dataset back, or name a copy of it: run `rra-ray tune STUDY` or "
            "`rra-ray evaluate STUDY` with --data."
            if place
            else "Run `rra-ray tune STUDY`, which mends it."
        )
        dataset = Dataset(place or self.files.demo_dataset, remedy=remedy)
        if dataset.manifest.fingerprint != self.record.data.fingerprint:
            raise UserError(
                f"The dataset at {dataset.path} has changed since this study ran. {remedy}"
            )
        return dataset

    @cached_property
    def runs(self) -> dict[str, Run]:
        runs = (read_record(Run, file) for file in self.files.run_records())
        return {run.key: run for run in runs}

    def folder(self, run: Run) -> RunFolder:
        return RunFolder(self.files.runs / run.key)

    def validation_folds(self, run: Run) -> list[pd.DataFrame]:
        stays = read_parquet(self.folder(run).predictions("validation")).to_pandas()
        return [fold for _, fold in stays.groupby("fold")]

    def settings(self, run: Run) -> TrialSettings:
        return self.space.settings(run.variant, run.searched)

    def best_trials(self, outer_fold: int | None = None) -> dict[str, Trial]:
        """Each variant's finished trial with the best validation score."""
        trials = group_trials(self.runs.values()).values()
        best = {
            variant: best_trial(t for t in trials if t.first.ladder == (variant, outer_fold))
            for variant in self.space.variants
        }
        return {variant: trial for variant, trial in best.items() if trial}

    @property
    def leaders(self) -> dict[str, Trial]:
        """Each variant's best trial, the winner first."""
        return dict(sorted(self.best_trials().items(), key=lambda item: -item[1].score))

    @property
    def winner(self) -> Trial | None:
        return next(iter(self.leaders.values()), None)

    @cached_property
    def trials(self) -> pd.DataFrame:
        return self._read_csv(self.files.trials_table)

    @cached_property
    def folds(self) -> pd.DataFrame:
        return self._read_csv(self.files.folds_table)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        frame: pd.DataFrame = read_parquet(self._written(self.files.predictions)).to_pandas()
        return frame

    def predictor(self, settings: TrialSettings, weights: Location) -> "Predictor":
        """Every stored model is loaded here, since loading may import the study's own code."""
        from rra_ray.training.learner import load_predictor

        if paths := settings.model.import_paths:
            self.admit_code(paths)
            own_code.check_unchanged(paths, self.record.own_files)
        return load_predictor(settings, self.manifest.columns, read_weights(weights))

    def vouch(self) -> None:
        """This process has named the study's code itself, and so need not be asked to trust it."""
        _VOUCHED[self.path] = self.record

    def admit_code(self, import_paths: Sequence[str]) -> None:
        trusted = self.trust_code or _VOUCHED.get(self.path) == self.record
        own_code.admit_code(self.files, import_paths, trusted)

    def _written(self, table: Location) -> Location:
        """The tables appear when the first `tune` ends."""
        if not table.exists() and is_locked(self.path):
            raise in_use(self.path)
        return table

    def _read_csv(self, table: Location) -> pd.DataFrame:
        file, text = io.BytesIO(read_stored(self._written(table))), {"trial": str, "variant": str}
        try:
            frame = pd.read_csv(file, dtype=text, keep_default_na=False, na_values=[""])
        except ValueError:
            raise damaged(table) from None
        # Names come from the records, since the file guards them against spreadsheets.
        variants = {run.trial: run.variant for run in self.runs.values()}
        return frame.assign(variant=frame["trial"].map(variants))


def _read_study_file(file: Location) -> StudyFile:
    content = parse_yaml(file.read_bytes(), str(file))
    version = content.get("format_version") if isinstance(content, dict) else None
    check_format(version, FORMAT_VERSION, file)
    if isinstance(content.get("settings"), dict):
        content["settings"].setdefault("refit", True)  # As it was before the key existed.
    return StudyFile.parse(content, str(file))


def _refuse_links(study: Path) -> None:
    """Through a link, someone else's study could read, replace or delete the reader's files."""
    for parent, folders, files in os.walk(study):
        for name in (*folders, *files):
            if (path := Path(parent, name)).is_symlink():
                raise UserError(
                    f"{path} is a link, and a study must hold its own files. "
                    "Remove it, or put a copy of its target in its place."
                )
