"""The study's model: the chosen trials retrained, with a calibration and threshold from folds."""

from collections.abc import Callable
from statistics import median

import numpy as np
from pydantic import BaseModel

from rra_ray.config.base import Settings
from rra_ray.config.train import TrialSettings
from rra_ray.data.features import Array
from rra_ray.errors import UserError
from rra_ray.stats.calibration import Calibration
from rra_ray.stats.metrics import Ranking
from rra_ray.storage import Location, check_format, remove_folder, write_atomically
from rra_ray.study import stack
from rra_ray.study.records import read_record
from rra_ray.study.run import Trial
from rra_ray.study.study import Study
from rra_ray.training.job import Job, RunFolder

FORMAT_VERSION = 1
Retrain = Callable[[str, Job], int]
"""Carries out the named trial's job, and returns on how many workers."""


class _Versioned(BaseModel):
    format_version: int


class Member(Settings):
    """One retrained trial."""

    trial: str
    variant: str
    settings: TrialSettings
    epochs: int
    workers: int
    weight: float = 1.0


class ModelCard(Member):
    """`model/model.json`: the member with the best validation AUC, and any stacked with it."""

    format_version: int = FORMAT_VERSION
    label: str
    simulated: bool
    stacked: tuple[Member, ...] = ()
    left_out: tuple[str, ...] = ()
    """Trials that would have added nothing to the stack."""
    calibration: Calibration
    threshold: float
    """Chosen on out-of-fold risks, as in the tables, then carried to the calibrated scale."""

    @property
    def members(self) -> tuple[Member, ...]:
        return (self, *self.stacked)

    @property
    def description(self) -> str:
        if not self.stacked:
            return f"{self.variant} (trial {self.trial})"
        parts = (f"{own.variant} (trial {own.trial}, {own.weight:.0%})" for own in self.members)
        return f"a stack of {', '.join(parts)}"

    def combine(self, risks_of: Callable[[int, Member], Array]) -> Array:
        """Uncalibrated risks, from those of each member."""
        risks = [risks_of(place, member) for place, member in enumerate(self.members)]
        return stack.combine([member.weight for member in self.members], risks)


def weights_file(study: Study, place: int = 0) -> Location:
    return study.path / "model" / (f"stacked-{place}.weights" if place else "model.weights")


def read_card(study: Study) -> ModelCard:
    file = _card_file(study)
    if not file.exists():
        raise UserError(f"{study.path} has no final model yet; run its `rra-ray tune` again.")
    check_format(read_record(_Versioned, file).format_version, FORMAT_VERSION, file)
    return read_record(ModelCard, file)


def is_current(study: Study) -> bool:
    if not _card_file(study).exists():
        return False
    card = read_card(study)
    weighed = {*card.left_out, *(member.trial for member in card.members)}
    return weighed == {trial.first.trial for trial in stack.candidates(study)}


def build_model(study: Study, retrain: Retrain) -> None:
    trials, weights = zip(*stack.weighted_trials(study), strict=True)
    jobs = [_retraining_job(study, trial) for trial in trials]
    first, *others = (
        Member(
            trial=trial.first.trial,
            variant=trial.first.variant,
            settings=job.settings,
            epochs=job.settings.train.max_epochs,
            workers=retrain(trial.first.trial, job),
            weight=weight,
        )
        for trial, job, weight in zip(trials, jobs, weights, strict=True)
    )
    labels, each = stack.out_of_fold(study, trials)
    risks = stack.combine(weights, list(each))
    calibration = Calibration.fit(labels, risks)
    threshold = Ranking(labels, risks).threshold(first.settings.train.threshold)
    card = ModelCard(
        **dict(first),
        label=study.label,
        simulated=study.manifest.simulated,
        stacked=tuple(others),
        left_out=tuple(t.first.trial for t in stack.candidates(study) if t not in trials),
        calibration=calibration,
        threshold=float(calibration(np.array(threshold))),
    )
    # The card goes first and comes last, so it never describes another model's weights.
    _card_file(study).unlink(missing_ok=True)
    for place in range(len(jobs), len(study.space.variants)):
        weights_file(study, place).unlink(missing_ok=True)  # Left by a larger stack.
    for place, job in enumerate(jobs):
        write_atomically(weights_file(study, place), job.folder.weights(0).read_bytes())
    write_atomically(_card_file(study), card.model_dump_json(indent=2))
    remove_folder(study.path / "retraining")


def _retraining_job(study: Study, trial: Trial) -> Job:
    epochs = median(epoch for run in trial.runs for epoch in run.epochs[-1].best_epochs)
    settings = study.settings(trial.first)
    train = settings.train.model_copy(update={"max_epochs": int(epochs + 0.5)})
    return Job(
        settings=settings.model_copy(update={"train": train}),
        schema=study.manifest.columns,
        seed=study.space.seed,
        folds=None,
        folder=RunFolder(study.path / "retraining" / trial.first.trial),
    )


def _card_file(study: Study) -> Location:
    return study.path / "model" / "model.json"
