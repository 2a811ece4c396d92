"""What lockstep training needs from a family of models, and which family serves which settings."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import torch

from rra_ray.config.train import TrialSettings
from rra_ray.data.features import Array, Features
from rra_ray.data.folds import Fold
from rra_ray.data.schema import Schema
from rra_ray.errors import UserError
from rra_ray.models.risk_model import RiskModel
from rra_ray.training.job import Job
from rra_ray.training.network import NetworkLearner, NetworkPredictor
from rra_ray.training.team import Shard, Team

Predictor = Callable[[Features[Array]], Array]


class Learner(Protocol):
    """One model for each fold."""

    max_epochs: int
    parameters: int | None

    def train_epoch(self, epoch: int, folds: Sequence[int]) -> list[float]:
        """Advance the named folds, and return the training loss of each."""

    def risks(self, fold: int, rows: Array) -> Array:
        """For those of the roster's `rows` that this worker's shard owns."""

    def export(self, fold: int) -> bytes:
        """The model as `load_predictor` reads it. Nothing in it is pickled code."""

    def state(self, fold: int) -> Any:
        """All that is needed to go on training, as tensors and plain values."""

    def restore(self, fold: int, state: Any) -> None: ...


def build_learner(job: Job, folds: Sequence[Fold], shard: Shard, team: Team) -> Learner:
    return NetworkLearner(job, folds, shard, team)


def load_predictor(
    settings: TrialSettings, schema: Schema, weights: bytes, device: str = "cpu"
) -> Predictor:
    return NetworkPredictor(settings, schema, weights, device)


def check_model(settings: TrialSettings, schema: Schema, features: Features[Array]) -> None:
    """Build the model and run it on a few stays, so that a mistake shows before any training."""
    few = features.take(slice(3)).map(torch.tensor)
    try:
        RiskModel(settings, schema)(few)
    except UserError:
        raise
    except Exception as error:
        raise UserError(f"The model fails: {type(error).__name__}: {error}") from error
