"""Trying a model on a few stays, so that a mistake shows before any training."""

import io
import traceback
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from torch.nn.modules.batchnorm import _BatchNorm

from rra_ray.config.train import TrainSettings, TrialSettings
from rra_ray.data.code_vectors import read_code_vectors
from rra_ray.data.features import Array, Features
from rra_ray.data.folds import Fold, StayIndex
from rra_ray.data.schema import Schema
from rra_ray.errors import UserError
from rra_ray.models.build import is_classical
from rra_ray.models.classical.imported import build_estimator
from rra_ray.models.codes import load_code_vectors
from rra_ray.models.risk_model import RiskModel
from rra_ray.training.classical import training_summariser
from rra_ray.training.distributed import DistContext, Shard
from rra_ray.training.job import Job, RunFolder
from rra_ray.training.learner import build_learner
from rra_ray.training.network import NetworkPredictor

_STAYS = 5
_TORCH = tuple(torch.__path__)


def check_model(settings: TrialSettings, schema: Schema, features: Features[Array]) -> None:
    few = features.take(np.arange(_STAYS) % len(features.static_BS))
    name = " with ".join(settings.model.import_paths) or settings.model.kind
    try:
        if is_classical(settings.model):
            return _check_classical(settings, schema, few)
        fault = _output_fault(settings, schema, few)
        if not fault and settings.model.import_paths:
            fault = _training_fault(settings, schema, few)
    except UserError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        where = [frame for frame in frames if not frame.filename.startswith(_TORCH)][-1]
        raise UserError(
            f"{name} fails with {type(error).__name__}: {error} "
            f"({where.filename}, line {where.lineno}){''.join(getattr(error, '__notes__', ()))}"
        ) from error
    if fault:
        raise UserError(f"{name} {fault}")


def _check_classical(settings: TrialSettings, schema: Schema, few: Features[Array]) -> None:
    """Nothing is fitted, since many sound classifiers refuse so few stays."""
    training_summariser(settings, schema)(few)
    if settings.model.import_paths:
        estimator = build_estimator(settings.model, 0, weighted=settings.train.class_weight != 1)
        if hasattr(estimator, "_parameter_constraints"):
            estimator._validate_params()


def _output_fault(settings: TrialSettings, schema: Schema, few: Features[Array]) -> str | None:
    model = RiskModel(settings, schema)
    load_code_vectors([model], settings.model, read_code_vectors(settings, schema))
    logits = model(few.map(torch.tensor))
    if not isinstance(logits, torch.Tensor) or logits.shape != (_STAYS,):
        found = list(logits.shape) if isinstance(logits, torch.Tensor) else type(logits).__name__
        return f"must return one logit a stay, of shape [{_STAYS}], not {found}."
    if not logits.requires_grad:
        return "returns logits that depend on no trainable parameter."
    if any(map(torch.nn.parameter.is_lazy, model.state_dict().values())):
        return "has a lazy layer that `forward` never calls, so its size is unknown. Remove it."
    norms = [layer for layer in model.modules() if isinstance(layer, _BatchNorm)]
    if not all(layer.track_running_stats for layer in norms):
        return (
            "has a batch normalisation without running statistics, so a stay's risk would depend "
            "on the other stays in its batch. Set track_running_stats=True."
        )
    if any(weight.dtype == torch.float16 for weight in model.parameters() if weight.requires_grad):
        return "has float16 parameters, in which Adam's steps underflow. Keep them in float32."
    return None


def _training_fault(settings: TrialSettings, schema: Schema, few: Features[Array]) -> str | None:
    try:
        risks, predict = _rehearse(settings, schema, few, settings.train.precision)
    except Exception as error:
        _rehearse(settings, schema, few, "fp32")
        error.add_note(". It trains without bf16 autocast, so set train.precision to fp32.")
        raise
    if not np.isfinite(risks).all():
        return "gives risks that are not numbers after a few steps of training."
    loaded = predict(few)
    if not _same(predict(few), loaded):
        return (
            "scores the same stays differently each time. In eval mode, keep no state and draw no "
            "random numbers, as fractional pooling does, or dropout that ignores `self.training`."
        )
    if not _same(np.concatenate([predict(few.take([row])) for row in range(_STAYS)]), loaded):
        return (
            "gives a stay a risk that depends on the other stays in its batch. Give recurrent and "
            "attention layers batch_first=True, and take no statistics over the batch."
        )
    padding = (0, 0), (0, 3 * settings.inputs.codes)
    if not _same(predict(replace(few, codes_BK=np.pad(few.codes_BK, padding))), loaded):
        return (
            "gives risks that depend on how many zeros pad codes_BK, which varies. Leave the "
            "zeros out, as nn.EmbeddingBag with padding_idx=0 does."
        )
    if not _same(loaded, risks):
        return (
            "gives other risks once stored and loaded. Keep each random or learned tensor in a "
            "parameter or a persistent buffer, and each list of layers in a ModuleList."
        )
    return None


def _rehearse(
    settings: TrialSettings, schema: Schema, few: Features[Array], precision: Any
) -> tuple[Array, NetworkPredictor]:
    """Trains, resumes, scores and stores as a trial does. The last batch holds one stay."""
    # The default learning rate, since divergence fails one trial and not the search.
    train = TrainSettings(batch_size=min(settings.train.batch_size, 4), precision=precision)
    job = Job(settings.model_copy(update={"train": train}), schema, 0, None, RunFolder(Path()))
    rows = np.arange(_STAYS)
    index = StayIndex(pa.table({"stay_id": rows, "patient_id": rows, "label": rows % 2}))
    shard = Shard(index, few.map(torch.tensor), torch.tensor(index.labels).float(), rows)
    learner = build_learner(job, [Fold(rows, rows)], shard, DistContext())
    learner.train_epoch(1, [0])
    torch.save(learner.state(0), file := io.BytesIO())
    learner.restore(0, torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    learner.train_epoch(2, [0])
    return learner.risks(0, rows), NetworkPredictor(settings, schema, learner.export(0), "cpu")


def _same(risks: Array, others: Array) -> bool:
    return np.allclose(risks, others, rtol=0, atol=1e-5)
