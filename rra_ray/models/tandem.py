"""Two small networks that train side by side, each on its own loss, and average their logits.

One reads a stay's trends and the other its tokens of a few hours, so they make different errors.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from rra_ray.config.model import ModelSettings
from rra_ray.models.codes import StaticColumns
from rra_ray.models.dropout import Dropout
from rra_ray.models.inputs import Inputs
from rra_ray.models.precision import no_autocast
from rra_ray.models.ramps import RampLayout
from rra_ray.models.weights import linear_weights

# Adam moves every weight alike, so these scales set how fast each network learns. With them the
# two peak at about the same epoch.
_TREND_SCALE, _TOKEN_SCALE = 0.25, 2.0
_FIRST_LOGIT = -2.0


class _Head(nn.Module):
    def __init__(self, units: int, dropout: float) -> None:
        super().__init__()
        self.dropout, self.output = Dropout(dropout), nn.Linear(units, 1)
        nn.init.constant_(self.output.bias, _FIRST_LOGIT)

    def forward(self, hidden_BD: Tensor) -> Tensor:
        with no_autocast(hidden_BD):
            logits_B1: Tensor = self.output(self.dropout(hidden_BD.to(self.output.bias.dtype)))
        return logits_B1.squeeze(1)


class _TokenNetwork(nn.Module):
    """One layer reads all channels of a token; its mean, maximum and last value give the logit."""

    def __init__(self, settings: ModelSettings, layout: RampLayout) -> None:
        super().__init__()
        context, width = settings.ramps * layout.demographic_width, settings.width
        self.hidden = nn.Linear(layout.series_width, width)
        self.context = linear_weights(context, width, fan_in=max(1, context))
        self.position = nn.Parameter(torch.zeros(layout.hours, width))
        self.emphasis = nn.Parameter(torch.ones(layout.hours, width))
        self.head = _Head(3 * width, settings.dropout)

    def first_layer(self, series_BTF: Tensor, context_BS: Tensor) -> Tensor:
        context_B1D = (context_BS @ self.context)[:, None]
        linear_BTD: Tensor = self.hidden(series_BTF) + self.position + context_B1D
        return linear_BTD

    def forward(self, linear_BTD: Tensor) -> Tensor:
        hidden_BTD = functional.silu(linear_BTD)
        pooled = [(hidden_BTD * self.emphasis).mean(1), hidden_BTD.amax(1), hidden_BTD[:, -1]]
        logits_B: Tensor = self.head(torch.cat(pooled, dim=1))
        return logits_B


class Tandem(nn.Module):
    def __init__(self, settings: ModelSettings, layout: RampLayout) -> None:
        super().__init__()
        self._shape = (settings.ramps, layout.static_width // settings.ramps)
        self._demographics = layout.demographic_width
        self.static_columns = StaticColumns(settings, layout)
        self.trends = nn.Sequential(
            nn.Linear(self.static_columns.width, settings.width),
            nn.SiLU(),
            _Head(settings.width, settings.dropout),
        )
        self.tokens = _TokenNetwork(settings, layout) if layout.channels else None

    def forward(self, inputs: Inputs) -> Tensor:
        """A row of logits for each network."""
        return self.later_layers(*self.first_layers(inputs))

    def first_layers(self, inputs: Inputs) -> tuple[Tensor, Tensor | None]:
        """Linear in the inputs."""
        trends_BD = self.trends[0](_TREND_SCALE * self.static_columns(inputs))
        if not self.tokens:
            return trends_BD, None
        context_BS = inputs.static_BS.unflatten(1, self._shape)[..., : self._demographics]
        scaled = _TOKEN_SCALE * inputs.series_BTF, _TOKEN_SCALE * context_BS.flatten(1)
        return trends_BD, self.tokens.first_layer(*scaled)

    def first_weights(self) -> tuple[Tensor, Tensor]:
        """Those of `first_layers` on the trends and on the series."""
        assert self.tokens
        trends = self.get_parameter("trends.0.weight")
        return _TREND_SCALE * trends, _TOKEN_SCALE * self.tokens.hidden.weight

    def later_layers(self, trends_BD: Tensor, tokens_BTD: Tensor | None) -> Tensor:
        _, activation, head = self.trends
        logits = [head(activation(trends_BD))]
        return torch.stack([*logits, self.tokens(tokens_BTD)] if self.tokens else logits)
