"""The record of a study's model: its members, their calibrations and its threshold."""

from functools import lru_cache
from hashlib import sha256

import pandas as pd
from pydantic import BaseModel

from rra_ray.config.base import Settings
from rra_ray.config.train import TrialSettings
from rra_ray.errors import UserError
from rra_ray.stats.calibration import Calibration
from rra_ray.storage import Location, check_format
from rra_ray.study import stack
from rra_ray.study.records import read_record
from rra_ray.study.run import group_trials
from rra_ray.study.study import Study

FORMAT_VERSION = 3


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
    """The other trials that could have joined the stack."""
    fold_weights: tuple[dict[str, float], ...] = ()
    """For each fold, the stack that its stays had no part in choosing. Formats 1 and 2 lack it."""
    calibration: Calibration
    """From the weighted mean of the members' logits to a risk."""
    threshold: float

    @property
    def members(self) -> tuple[Member, ...]:
        return (self, *self.stacked)

    @property
    def weighed(self) -> set[str]:
        return {*self.left_out, *(member.trial for member in self.members)}

    @property
    def description(self) -> str:
        if not self.stacked:
            return f"{self.variant} (trial {self.trial})"
        parts = (f"{own.variant} (trial {own.trial}, {own.weight:.0%})" for own in self.members)
        return f"a stack of {', '.join(parts)}"

    @property
    def origin(self) -> str:
        if self.refit and any(own.settings.train.fraction < 1 for own in self.members):
            return "retrained on the share of development patients drawn for training"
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
    """The model, if it was made from the trials that it would be made from now."""
    if not study.files.model_card.exists():
        return None
    card, trials = read_card(study), stack.candidates(study)
    if card.format_version < 3 and study.space.final == "stack":
        trials = list(study.leaders.values())  # Those stacks held one trial of each variant.
    return card if card.weighed == {trial.first.trial for trial in trials} else None


def is_current(study: Study) -> bool:
    """Whether `tune` would leave the model as it is."""
    if not (card := current_card(study)) or card.caveats or card.refit != study.space.refit:
        return False
    return len(card.weighed) > 1 or len(stack.candidates(study)) == 1


def development_risks(study: Study, card: ModelCard) -> "pd.Series[float]":
    """By stay id, from the first seed: the calibrated risks of models that never saw the stay."""
    return _development_risks(study, card.model_dump_json())


@lru_cache(maxsize=1)
def _development_risks(study: Study, card_json: str) -> "pd.Series[float]":
    card, trials = ModelCard.model_validate_json(card_json), group_trials(study.runs.values())
    weights = {member.trial: member.weight for member in card.members}
    names = dict.fromkeys(name for own in card.fold_weights or [weights] for name in own)
    read = {name: stack.OutOfFold.read(study, trials[name]) for name in names}
    scores = stack.Selection(read, weights, card.fold_weights).scores
    risks = Calibration.fit(*scores).risks(scores.logits)
    ids = stack.validation_stays(study, trials[card.trial])["stay_id"].to_pandas()
    return pd.Series(risks[: len(ids)], ids)
