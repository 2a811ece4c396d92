"""Adam on stacked weights. Torch's own has one learning rate and one count of steps a tensor."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from rra_ray.config.train import TrainSettings

_BETA1, _BETA2, _EPSILON = 0.9, 0.999, 1e-8


class Terms(NamedTuple):
    """A step's numbers, each M x 1. A model whose terms are all zero sits the step out."""

    mean_share: Tensor
    square_share: Tensor
    step_size: Tensor
    correction: Tensor
    decay: Tensor
    inverse_clip: Tensor


def step_terms(train: TrainSettings, rate: float, step: int) -> tuple[float, ...]:
    """One model's `Terms`, for a `step` counted from 1."""
    return (
        1 - _BETA1,
        1 - _BETA2,
        rate / (1 - _BETA1**step),
        1 / math.sqrt(1 - _BETA2**step),
        train.weight_decay * (rate if train.optimizer == "adamw" else 1),
        1 / train.grad_clip if train.grad_clip else 0,
    )


class StackedAdam(torch.optim.Optimizer):
    """Each row of `weights_MP` holds all of one model's weights."""

    def __init__(self, weights_MP: Tensor, *, decoupled: bool) -> None:
        super().__init__([weights_MP], {})
        self.weights, self._decoupled = weights_MP, decoupled
        self.mean, self.square = torch.zeros_like(weights_MP), torch.zeros_like(weights_MP)

    def step(self, gradient_MP: Tensor, terms: Terms) -> None:  # type: ignore[override]
        weights = self.weights.detach()
        norm = torch.linalg.vector_norm(gradient_MP, dim=1, keepdim=True)
        gradient_MP /= ((norm + 1e-6) * terms.inverse_clip).clamp(min=1)
        if self._decoupled:
            weights *= 1 - terms.decay
        else:
            gradient_MP.addcmul_(weights, terms.decay)
        self.mean.lerp_(gradient_MP, terms.mean_share)
        self.square.lerp_(gradient_MP.square_(), terms.square_share)
        spread = torch.sqrt(self.square, out=gradient_MP).mul_(terms.correction).add_(_EPSILON)
        weights.addcmul_(torch.div(self.mean, spread, out=spread), terms.step_size, value=-1)
