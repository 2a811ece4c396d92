"""A whole network and one part of each kind, as own_model.yaml names them."""

import torch
from torch import Tensor, nn

from rra_ray.config.model import ModelSettings
from rra_ray.models.codes import StaticColumns
from rra_ray.models.inputs import Inputs, Layout


class MeanAndLast(nn.Module):
    """`model.kind`: a perceptron on the static columns and each series' mean and last value."""

    def __init__(self, settings: ModelSettings, layout: Layout, *, hidden: int = 32) -> None:
        super().__init__()
        self.static = StaticColumns(settings, layout)
        self.layers = nn.Sequential(
            nn.Linear(self.static.width + 2 * layout.series_width, hidden),
            nn.ReLU(),
            nn.Dropout(settings.dropout),
            nn.Linear(hidden, 1),
        )

    def forward(self, inputs: Inputs) -> Tensor:
        series_BTF = inputs.series_BTF
        columns = torch.cat([self.static(inputs), series_BTF.mean(1), series_BTF[:, -1]], dim=1)
        return self.layers(columns).squeeze(1).float()


class NormedStatic(nn.Sequential):
    """`model.static`: B x S to B x D."""

    def __init__(self, settings: ModelSettings, columns: int) -> None:
        super().__init__(nn.Linear(columns, settings.width), nn.LayerNorm(settings.width))


class Recency(nn.Module):
    """`model.temporal`: a mean over hours whose learned weights start by favouring late ones."""

    def __init__(
        self, settings: ModelSettings, channels: int, hours: int, *, decay: float = 0.1
    ) -> None:
        super().__init__()
        self.scores_C1T1 = nn.Parameter(
            decay * torch.arange(hours).repeat(channels, 1, 1)[..., None]
        )

    def forward(self, hidden_CBTD: Tensor) -> Tensor:
        return (hidden_CBTD * self.scores_C1T1.softmax(2)).sum(2)


class StaticGate(nn.Module):
    """`model.fusion`: the static vector opens or closes each channel."""

    def __init__(self, settings: ModelSettings, channels: int) -> None:
        super().__init__()
        self.gates = nn.Linear(settings.width, channels)

    def forward(self, static_BD: Tensor, tokens_BCD: Tensor) -> Tensor:
        gated_BCD = tokens_BCD * self.gates(static_BD).sigmoid()[..., None]
        return torch.cat([static_BD, gated_BCD.flatten(1)], dim=1)
