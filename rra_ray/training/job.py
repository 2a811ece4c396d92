"""What a worker is asked to do and what it answers. Imports no torch."""

from dataclasses import dataclass, field

from rra_ray.config.base import Settings
from rra_ray.config.objective import Objective
from rra_ray.config.train import TrialSettings
from rra_ray.data.code_vectors import read_code_vectors
from rra_ray.data.features import Array
from rra_ray.data.folds import Fold, FoldPlan, StayIndex
from rra_ray.data.schema import Schema
from rra_ray.errors import UserError
from rra_ray.storage import Location


@dataclass(frozen=True)
class RunFolder:
    """The files of one configuration fitted with one seed."""

    path: Location

    @property
    def checkpoint(self) -> Location:
        return self.path / "checkpoint.pt"

    def predictions(self, split: str) -> Location:
        return self.path / f"{split}.parquet"

    def risks_at(self, rung: int) -> Location:
        """The validation risks at a rung whose verdict is still to come."""
        return self.predictions(f"validation-at-{rung}")

    def weights(self, fold: int) -> Location:
        return self.path / f"fold-{fold}.weights"


@dataclass(frozen=True)
class Job:
    settings: TrialSettings
    schema: Schema
    seed: int
    folds: FoldPlan | None
    """None fits one model on every stay, for exactly `max_epochs`."""
    folder: RunFolder
    objective: Objective = Objective.AUC
    schedule_epochs: int | None = None
    """Where the learning rate's schedule ends, if that is after `max_epochs`."""
    code_vectors: Array | None = field(init=False, compare=False, repr=False)
    """Read where the job is made and sent with it, since a worker may not have their file."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "code_vectors", read_code_vectors(self.settings, self.schema))

    def training_folds(self, index: StayIndex) -> list[Fold]:
        seed = self.folds.seed if self.folds else self.seed
        return index.thinned(self.folds, self.settings.train.fraction, seed)


class EpochResult(Settings):
    epoch: int
    score: float
    """The mean over folds of each one's best objective so far, negated if it is a loss."""
    folds: dict[int, dict[str, float]]
    """This epoch's loss and validation metrics, for the folds that still train."""
    best_epochs: tuple[int, ...]
    finished: bool
    parameters: int | None
    training_seconds: float
    """Fitting and scoring alone, without set-up, checkpoints or Ray."""


class TrialFailed(Exception):
    """The job's settings cannot give a model, as when training diverges. Trying again is no use."""


Outcome = EpochResult | TrialFailed | UserError
"""A UserError would meet every trial alike, so it ends the search."""
