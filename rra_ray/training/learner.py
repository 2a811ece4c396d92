"""What lockstep training needs from a family of models, and which family serves which settings."""

import traceback
from collections.abc import Callable, Sequence
from pickle import UnpicklingError
from typing import Any, Protocol

import torch

from rra_ray.config.train import TrialSettings
from rra_ray.data.features import Array, Features, select_columns
from rra_ray.data.folds import Fold
from rra_ray.data.schema import Schema
from rra_ray.errors import UserError
from rra_ray.models.codes import load_code_vectors
from rra_ray.models.inputs import Scaler
from rra_ray.models.risk_model import RiskModel
from rra_ray.training.classical import ClassicalLearner, ClassicalPredictor, training_summariser
from rra_ray.training.distributed import DistContext, Shard
from rra_ray.training.job import Job
from rra_ray.training.network import NetworkLearner, NetworkPredictor

Predictor = Callable[[Features[Array]], Array]
_CHECKED_STAYS = 3
_TORCH = tuple(torch.__path__)


class Learner(Protocol):
    """One model for each fold."""

    max_epochs: int
    parameters: int | None

    def train_epoch(self, epoch: int, folds: Sequence[int]) -> list[float]:
        """Advance the named folds, and return the training loss of each."""

    def risks(self, fold: int, rows: Array) -> Array:
        """For those of the stay index's `rows` that this worker's shard owns."""

    def export(self, fold: int) -> bytes:
        """The model as `load_predictor` reads it. Nothing in it is pickled code."""

    def state(self, fold: int) -> Any:
        """All that is needed to go on training, as tensors and plain values."""

    def restore(self, fold: int, state: Any) -> None: ...


def build_learner(job: Job, folds: Sequence[Fold], shard: Shard, dist: DistContext) -> Learner:
    if job.settings.model.classical:
        return ClassicalLearner(job, folds, shard, dist)
    learner = NetworkLearner(job, folds, shard, dist)
    codes = select_columns(job.schema, job.settings.inputs).codes
    load_code_vectors([fold.model for fold in learner.networks], job.settings.model, codes)
    return learner


def load_predictor(
    settings: TrialSettings, schema: Schema, weights: bytes, device: str = "cpu"
) -> Predictor:
    try:
        if settings.model.classical:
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


def check_model(settings: TrialSettings, schema: Schema, features: Features[Array]) -> None:
    """Build the model and run it on a few stays, so that a mistake shows before any training."""
    few = features.take(slice(_CHECKED_STAYS))
    if settings.model.classical:
        training_summariser(settings, schema)(few)
        return
    name = " with ".join(settings.model.import_paths) or settings.model.kind
    try:
        model = RiskModel(settings, schema)
        load_code_vectors([model], settings.model, model.scaler.layout.codes)
        tensors, stays = few.map(torch.tensor), len(few.static_BS)
        if isinstance(model.scaler, Scaler):
            model.scaler.fit(model.scaler.moments(tensors, torch.arange(stays)))
        logits = model(tensors)
    except UserError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        where = [frame for frame in frames if not frame.filename.startswith(_TORCH)][-1]
        raise UserError(
            f"{name} fails with {type(error).__name__}: {error} "
            f"({where.filename}, line {where.lineno})"
        ) from error
    if not isinstance(logits, torch.Tensor) or logits.shape != (stays,):
        found = list(logits.shape) if isinstance(logits, torch.Tensor) else type(logits).__name__
        raise UserError(f"{name} must return one logit a stay, of shape [{stays}], not {found}.")
    if not logits.requires_grad:
        raise UserError(f"{name} returns logits that depend on no trainable parameter.")
