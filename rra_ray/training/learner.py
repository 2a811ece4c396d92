"""What lockstep training needs from a family of models, and which family serves which settings."""

from collections.abc import Callable, Sequence
from pickle import UnpicklingError
from typing import Any, Protocol

import torch

from rra_ray.config.train import TrialSettings
from rra_ray.data.features import Array, Features
from rra_ray.data.folds import Fold
from rra_ray.data.schema import Schema
from rra_ray.errors import UserError
from rra_ray.experimental import turned_on
from rra_ray.models.build import is_classical
from rra_ray.models.risk_model import RiskModel
from rra_ray.training.classical import ClassicalLearner, ClassicalPredictor
from rra_ray.training.distributed import DistContext, Shard
from rra_ray.training.graphed import GraphedLearner
from rra_ray.training.job import Job
from rra_ray.training.layers import needs_whole_batches
from rra_ray.training.network import NetworkLearner, NetworkPredictor, seed_torch
from rra_ray.training.replicated import ReplicatedLearner
from rra_ray.training.stacking.learner import StackedLearner
from rra_ray.training.stacking.trainer import StackTrainer

Predictor = Callable[[Features[Array]], Array]


class Learner(Protocol):
    """One model for each fold."""

    max_epochs: int
    parameters: int | None

    def train_epoch(self, epoch: int, folds: Sequence[int]) -> list[float]:
        """Advance the named folds, and return the training loss of each."""

    def risks(self, fold: int, rows: Array) -> Array:
        """For those of the stay index's `rows` that this worker's shard owns.

        Several threads may ask at once, each about another fold.
        """

    def export(self, fold: int) -> bytes:
        """The model as `load_predictor` reads it. Only an imported classifier is a pickle."""

    def state(self, fold: int) -> Any:
        """All that is needed to go on training, as tensors and plain values."""

    def restore(self, fold: int, state: Any) -> None: ...


def build_learner(
    job: Job,
    folds: Sequence[Fold],
    shard: Shard,
    dist: DistContext,
    trainer: StackTrainer | None = None,
) -> Learner:
    if trainer:
        return StackedLearner(job, folds, shard, dist, trainer)
    if is_classical(job.settings.model):
        return ClassicalLearner(job, folds, shard, dist)
    if job.settings.model.import_paths:
        seed_torch(job.seed)
        trial = RiskModel(job.settings, job.schema).to(dist.device)
        if dist.sum(torch.tensor(int(needs_whole_batches(trial, shard.few())))):
            return ReplicatedLearner(job, folds, shard, dist)
    elif dist.size > 1 and job.settings.train.cuda_graphs and turned_on("ddp_graphs"):
        return GraphedLearner(job, folds, shard, dist)
    return NetworkLearner(job, folds, shard, dist)


def load_predictor(
    settings: TrialSettings, schema: Schema, weights: bytes, device: str = "cpu"
) -> Predictor:
    try:
        if is_classical(settings.model):
            return ClassicalPredictor(settings, schema, weights)
        return NetworkPredictor(settings, schema, weights, device)
    except UserError:
        raise
    except Exception as error:  # Each library refuses a file with an error of its own.
        # PyTorch's words would advise loading the file unsafely.
        reason = "it is not a file of weights" if isinstance(error, UnpicklingError) else error
        doubt = ", or its code has changed" * bool(settings.model.import_paths)
        raise UserError(
            f"The stored {settings.model.kind} model is damaged{doubt}: {reason}"
        ) from error
