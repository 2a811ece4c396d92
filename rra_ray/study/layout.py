"""Where everything lies in a study's folder. `RunFolder` and `HeldOut` name their own files."""

import re
from dataclasses import dataclass

from rra_ray.storage import Location, files_under

_RUN_RECORD = "run.json"


class _Entry:
    """A file or folder at a fixed place."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, layout: "Layout", _: type) -> Location:
        return layout.path / self.name


@dataclass(frozen=True)
class Layout:
    path: Location

    study_file = _Entry("study.yaml")
    manifest = _Entry("manifest.json")
    demo_dataset = _Entry("dataset")
    lock = _Entry(".lock")
    budget = _Entry("budget.json")
    ray_log = _Entry("ray.log")
    code = _Entry("code")
    earlier = _Entry("earlier")
    runs = _Entry("trials")
    curves = _Entry("curves")
    trials_table = _Entry("trials.csv")
    folds_table = _Entry("folds.csv")
    predictions = _Entry("predictions.parquet")
    retraining = _Entry("retraining")
    model = _Entry("model")
    model_card = _Entry("model/model.json")
    evaluation = _Entry("evaluation")
    uses = _Entry("evaluation/uses")
    headline = _Entry("evaluation/headline.json")
    explanation = _Entry("explanation.json")
    report_page = _Entry("report.html")
    report = _Entry("report")
    report_checksums = _Entry("report.checksums")

    def module(self, name: str) -> Location:
        return self.code / f"{name}.py"

    def run_record(self, key: str) -> Location:
        return self.runs / key / _RUN_RECORD

    def run_records(self) -> list[Location]:
        """One is written before a run's other files, so each run's folder must have it."""
        folders = dict.fromkeys(file.parent for file in files_under(self.runs))
        runs = (own for own in folders if own.parent.parent == self.runs)
        return [own / _RUN_RECORD for own in runs if own.name.startswith("seed-")]

    def model_weights(self, place: int = 0, fit: int | None = None) -> Location:
        """Of a retrained member of the final model, or of one of a member's fold models."""
        member = f"stacked-{place}" if place else "model"
        return self.model / (f"{member}.weights" if fit is None else f"{member}-fit-{fit}.weights")

    def all_model_weights(self) -> list[Location]:
        ours = re.compile(r"(model|stacked-\d+)(-fit-\d+)?\.weights")
        files = files_under(self.model)
        return [file for file in files if file.parent == self.model and ours.fullmatch(file.name)]
