"""M models of one shape in one set of tensors, which any such models may borrow for an epoch.

Every step has the same shape, so one CUDA graph serves them all: a short batch is padded with stays
that weigh nothing, and a model with fewer batches than the others sits out the last steps.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.utils.rnn import pad_sequence

from rra_ray.config.train import TrainSettings
from rra_ray.models.risk_model import RiskModel
from rra_ray.training.device import StepRunner, has_bf16
from rra_ray.training.distributed import Shard
from rra_ray.training.recipe import stay_losses
from rra_ray.training.stacking.adam import StackedAdam, Terms
from rra_ray.training.stacking.vectorized import Draws, Vectorized


class State(NamedTuple):
    """A model's trained weights and Adam's moments, each as one vector. They never change."""

    weights: Tensor
    mean: Tensor
    square: Tensor


@dataclass(frozen=True)
class Member:
    """One model's epoch."""

    state: State
    fixed: Sequence[Tensor]
    """The rest of its state dict: scaling, and weights that are not trained."""
    plan: Tensor
    """A row for each step: the batch's places in the shard, how many of them are stays, the
    weight of a positive stay, and Adam's `Terms`. In float64, which holds places exactly."""
    seed: int


def split_state(model: nn.Module) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """What is trained, and what is not."""
    state = model.state_dict(keep_vars=True)
    trained = {name: own for name, own in state.items() if own.requires_grad}
    return trained, {name: own for name, own in state.items() if name not in trained}


def unflatten(vectors: Tensor, like: Sequence[Tensor]) -> list[Tensor]:
    """Views of the last axis, in the shapes of `like`."""
    parts = vectors.split([own.numel() for own in like], dim=-1)
    return [p.view(vectors.shape[:-1] + own.shape) for p, own in zip(parts, like, strict=True)]


class Stack:
    def __init__(self, model: RiskModel, models: int, train: TrainSettings, shard: Shard) -> None:
        self._train, self._shard, self._draws = train, shard, Draws()
        self._model, device = Vectorized(model, self._draws), shard.labels.device
        self._bf16 = train.precision == "auto" and has_bf16(device)
        self._trained, fixed = split_state(self._model)
        self._fixed = {name: own.new_empty(models, *own.shape) for name, own in fixed.items()}
        size = sum(own.numel() for own in self._trained.values())
        weights = torch.empty(models, size, device=device, requires_grad=True)
        self._adam = adam = StackedAdam(weights, decoupled=train.optimizer == "adamw")
        self._state = State(weights.detach(), adam.mean, adam.square)
        self._loss_sums = torch.zeros(models, device=device)

    def load(self, members: Sequence[Member]) -> None:
        tensors = zip(*([*own.state, *own.fixed] for own in members), strict=True)
        for stacked, own in zip([*self._state, *self._fixed.values()], tensors, strict=True):
            torch.stack([part.detach() for part in own], out=stacked)
        self._loss_sums.zero_()
        self._draws.generators = [torch.Generator().manual_seed(own.seed) for own in members]
        self._plans = pad_sequence([own.plan for own in members]).to(self._loss_sums.device)

    def steps(self, runner: StepRunner) -> Iterator[None]:
        for plan in self._plans:
            runner.run(plan, 1.0)
            yield

    def step(self, plan: Tensor, _: object) -> None:
        size = plan.shape[1] - 2 - len(Terms._fields)
        places_MB = plan[:, :size].long()
        stays_M1, positive_weight_M1, *terms = plan[:, size:].float().split(1, dim=1)
        if plan.is_cpu:
            self._draws.stays = stays_M1.flatten().clamp(min=1).int().tolist()
        shares_MB = (torch.arange(size, device=plan.device) < stays_M1) / stays_M1.clamp(min=1)
        weights = unflatten(self._adam.weights, list(self._trained.values()))
        state = dict(zip(self._trained, weights, strict=True)) | self._fixed
        features = tuple(vars(self._shard.features.take(places_MB)).values())
        with torch.autocast(plan.device.type, torch.bfloat16, self._bf16, cache_enabled=False):
            logits = torch.vmap(self._logits, randomness="different")(state, features)
        # R counts the tandem's rows of logits.
        logits_MRB = logits.reshape(len(plan), -1, size).float()
        labels_MRB = self._shard.labels[places_MB][:, None].expand_as(logits_MRB)
        losses_MRB = stay_losses(logits_MRB, labels_MRB, positive_weight_M1[:, None], self._train)
        losses_M = (shares_MB * losses_MRB.mean(1)).sum(1)
        self._loss_sums += losses_M.detach()
        (gradient_MP,) = torch.autograd.grad(losses_M.sum(), self._adam.weights)
        self._adam.step(gradient_MP, Terms(*terms))

    def _logits(self, state: dict[str, Tensor], features: tuple[Tensor, ...]) -> Tensor:
        logits: Tensor = functional_call(self._model, state, features, tie_weights=False)
        return logits

    def wait(self) -> None:
        """For the steps on the current stream."""
        self._loss_sums.cpu()

    def results(self) -> Iterator[tuple[State, float]]:
        for *state, loss_sum in zip(*self._state, self._loss_sums.tolist(), strict=True):
            yield State(*map(torch.clone, state)), loss_sum
