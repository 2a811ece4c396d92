"""Static encoders: from a stay's static columns (B x S) to one vector (B x D)."""

import torch
from torch import Tensor, nn

from rra_ray.config.model import ModelSettings
from rra_ray.models.build import build_module
from rra_ray.models.convolution import Convolution
from rra_ray.models.weights import linear_weights

_MCN_FILTERS = 8


class MultiScale(nn.Module):
    """MCN joins convolutions of several kernel sizes; MCNL adds them with learned weights."""

    def __init__(self, settings: ModelSettings, columns: int, *, weighted: bool) -> None:
        super().__init__()
        count = len(settings.kernels)
        self.branches = nn.ModuleList(
            Convolution(1, _MCN_FILTERS, kernel, padded=True) for kernel in settings.kernels
        )
        self.shares = nn.Parameter(torch.full((count,), 1 / count)) if weighted else None
        self.output = nn.Linear(columns * _MCN_FILTERS * (1 if weighted else count), settings.width)

    def forward(self, static_BS: Tensor) -> Tensor:
        maps = torch.stack([branch(static_BS[..., None]) for branch in self.branches], -1).relu()
        if self.shares is not None:
            maps = maps @ self.shares
        static_BD: Tensor = self.output(maps.flatten(1))
        return static_BD.relu()


class Constant(nn.Module):
    """Without static columns, every stay asks the fusion the same learned query."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.vector = linear_weights(width, fan_in=width)

    def forward(self, static_BS: Tensor) -> Tensor:
        return self.vector.repeat(len(static_BS), 1)


def build_static(settings: ModelSettings, columns: int) -> nn.Module:
    if not columns:
        return Constant(settings.width)
    match settings.static:
        case "dnn":
            return nn.Sequential(nn.Linear(columns, settings.width), nn.ReLU())
        case "mcn" | "mcnl":
            return MultiScale(settings, columns, weighted=settings.static == "mcnl")
    return build_module(settings.static, settings, columns)
