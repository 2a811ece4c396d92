"""The record of a study's model: its members, their calibrations and its threshold."""

from hashlib import sha256

import numpy as np
import pandas as pd
from pydantic import BaseModel

from rra_ray.config.base import Settings
from rra_ray.config.train import TrialSettings
from rra_ray.errors import UserError
from rra_ray.stats.calibration import Calibration
from rra_ray.storage import Location, check_format
from rra_ray.study import stack
from rra_ray.study.records import read_record
from rra_ray.study.study import Study

FORMAT_VERSION = 2


class _Versioned(BaseModel):
    format_version: int


class Member(Settings):
    """One trial: retrained, or as its fold models."""

    trial: str
    variant: str
    settings: TrialSettings
    epochs: int | None = None
    workers: int | None = None
    """With `epochs`, those of the retraining."""
    weight: float = 1.0
    fits: tuple[Calibration, ...] = (Calibration(),)
    """For each file of weights. The member's logit is the mean of theirs."""


class ModelCard(Member):
    """The member with the best validation score, and any stacked with it."""

    format_version: int = FORMAT_VERSION
    label: str
    simulated: bool
    refit: bool = True
    stacked: tuple[Member, ...] = ()
    left_out: tuple[str, ...] = ()
    """Trials that would have added nothing to the stack."""
    calibration: Calibration
    """From the weighted mean of the members' logits to a risk."""
    threshold: float

    @property
    def members(self) -> tuple[Member, ...]:
        return (self, *self.stacked)

    @property
    def description(self) -> str:
        if not self.stacked:
            return f"{self.variant} (trial {self.trial})"
        parts = (f"{own.variant} (trial {own.trial}, {own.weight:.0%})" for own in self.members)
        return f"a stack of {', '.join(parts)}"

    @property
    def origin(self) -> str:
        if self.refit and any(own.settings.train.fraction < 1 for own in self.members):
            return "retrained on the development patients that train.fraction drew"
        if self.refit:
            return "retrained on all development stays"
        return f"averaged over {len(self.fits)} fold models"

    @property
    def caveats(self) -> list[str]:
        return [
            "This model was stored by rra-ray 0.1, whose calibration and threshold can be far off. "
            "Run `rra-ray tune STUDY` to mend them; no trial is trained again."
        ] * (self.format_version == 1)

    @property
    def stamp(self) -> str:
        """Tells its stored risks from another model's. Format 1 recorded none with them."""
        identity = repr((self.calibration.slope, self.calibration.intercept, self.threshold))
        return sha256(identity.encode()).hexdigest() * (self.format_version > 1)

    def weights(self, study: Study, place: int) -> list[Location]:
        fits = [None] if self.refit else range(len(self.fits))
        return [study.files.model_weights(place, fit) for fit in fits]


def read_card(study: Study) -> ModelCard:
    file = study.files.model_card
    if not file.exists():
        raise UserError(f"{study.path} has no final model yet; run `rra-ray tune` on it.")
    check_format(read_record(_Versioned, file).format_version, FORMAT_VERSION, file)
    return read_record(ModelCard, file)


def current_card(study: Study) -> ModelCard | None:
    """The model, if it was made from the trials that lead now."""
    if not study.files.model_card.exists():
        return None
    card = read_card(study)
    weighed = {*card.left_out, *(member.trial for member in card.members)}
    return card if weighed == {trial.first.trial for trial in stack.candidates(study)} else None


def is_current(study: Study) -> bool:
    """Whether `tune` would leave the model as it is."""
    card = current_card(study)
    return bool(card and (card.format_version, card.refit) == (FORMAT_VERSION, study.space.refit))


def development_risks(study: Study, card: ModelCard) -> "pd.Series[float]":
    """By stay id, from the first seed: the calibrated risks of models that never saw the stay."""
    trials = [stack.OutOfFold.read(study, study.leaders[own.variant]) for own in card.members]
    scores = stack.combined(trials, np.array([own.weight for own in card.members]))
    risks = Calibration.fit(*scores).risks(scores.logits)
    ids = pd.concat(trials[0].folds[: study.space.folds])["stay_id"]
    return pd.Series(risks[: len(ids)], ids)
