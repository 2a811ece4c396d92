"""A network's optimizer, learning rates and loss, as `train` sets them."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from rra_ray.config.train import TrainSettings


def build_optimizer(
    model: nn.Module, train: TrainSettings, device: torch.device
) -> torch.optim.Adam:
    return torch.optim.Adam(
        model.parameters(),
        # A CUDA graph keeps a number as it was when captured, but reads a tensor at each replay.
        lr=torch.tensor(train.lr, device=device) if train.scheduled else train.lr,
        weight_decay=train.weight_decay,
        decoupled_weight_decay=train.optimizer == "adamw",
        fused=not any(weight.is_complex() for weight in model.parameters()),
        capturable=device.type == "cuda",
    )


def learning_rate(train: TrainSettings, step: int, epoch_steps: int, epochs: int) -> float:
    """Of a `step` counted from 0. It depends on nothing else, so a resumed run needs no state."""
    warmup = int(train.warmup_epochs * epoch_steps)
    if step < warmup:
        return train.lr * (step + 1) / warmup
    if train.schedule == "constant":
        return train.lr
    progress = (step - warmup) / (epochs * epoch_steps - warmup)
    return train.lr * (1 + math.cos(math.pi * progress)) / 2


def stay_losses(
    logits: Tensor, labels: Tensor, positive_weight: Tensor | None, train: TrainSettings
) -> Tensor:
    losses = functional.binary_cross_entropy_with_logits(
        logits, labels, reduction="none", pos_weight=positive_weight
    )
    if train.loss != "focal":
        return losses
    # Through the logarithm, since a power below 1 has no gradient where the model is certain.
    log_miss = functional.logsigmoid(logits * (1 - 2 * labels))
    return losses * (train.focal_gamma * log_miss).exp()
