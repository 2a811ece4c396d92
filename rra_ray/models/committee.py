"""Several small networks that train side by side, each on its own loss, and average their logits.

Half of them read a stay's trends, and half its tokens of a few hours. The two kinds make
different errors. M counts the members of one kind.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from rra_ray.config.model import ModelSettings
from rra_ray.models.codes import StaticColumns
from rra_ray.models.inputs import Inputs
from rra_ray.models.precision import no_autocast
from rra_ray.models.ramps import RampLayout
from rra_ray.models.weights import linear_weights

# Adam moves every weight alike, so these scales set how fast each kind learns. With them the two
# peak at about the same epoch.
_TREND_SCALE, _TOKEN_SCALE = 0.25, 2.0
_FIRST_LOGIT = -2.0


class _Heads(nn.Module):
    """Each member's logit from its own hidden units: B x (M x units) to M x B."""

    def __init__(self, settings: ModelSettings, units: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(settings.dropout)
        self.weight = linear_weights(settings.members, units, fan_in=units)
        self.bias = nn.Parameter(torch.full((settings.members, 1), _FIRST_LOGIT))

    def forward(self, hidden: Tensor) -> Tensor:
        with no_autocast(hidden):
            hidden_BMD = self.dropout(hidden.to(self.weight.dtype)).view(-1, *self.weight.shape)
            logits_MB: Tensor = (hidden_BMD * self.weight).sum(2).T + self.bias
        return logits_MB


class _TokenMembers(nn.Module):
    """One layer reads all channels of a token; its mean, maximum and last value give the logit."""

    def __init__(self, settings: ModelSettings, layout: RampLayout, context: int) -> None:
        super().__init__()
        units = settings.members * settings.width
        self.hidden = nn.Linear(layout.series_width, units)
        self.context = linear_weights(context, units, fan_in=max(1, context))
        self.position = nn.Parameter(torch.zeros(layout.hours, units))
        self.emphasis = nn.Parameter(torch.ones(layout.hours, units))
        self.heads = _Heads(settings, 3 * settings.width)

    def forward(self, series_BTF: Tensor, context_BS: Tensor) -> Tensor:
        hidden = self.hidden(series_BTF) + self.position + (context_BS @ self.context)[:, None]
        hidden = functional.silu(hidden)
        pooled = [(hidden * self.emphasis).mean(1), hidden.amax(1), hidden[:, -1]]
        logits_MB: Tensor = self.heads(torch.stack(pooled, dim=2))
        return logits_MB


class Committee(nn.Module):
    def __init__(self, settings: ModelSettings, layout: RampLayout) -> None:
        super().__init__()
        self._settings, self._layout = settings, layout
        self.static_columns = StaticColumns(settings, layout)
        self.trends = nn.Sequential(
            nn.Linear(self.static_columns.width, settings.members * settings.width),
            nn.SiLU(),
            _Heads(settings, settings.width),
        )
        context = settings.ramps * layout.demographic_width
        self.tokens = _TokenMembers(settings, layout, context) if layout.channels else None

    def forward(self, inputs: Inputs) -> Tensor:
        """Every member's logits, members x B."""
        ramps, layout = self._settings.ramps, self._layout
        static_BRS = inputs.static_BS.unflatten(1, (ramps, layout.static_width // ramps))
        static_BS = self._hide_columns(static_BRS, _TREND_SCALE).flatten(1)
        logits = [self.trends(self.static_columns(inputs._replace(static_BS=static_BS)))]
        if self.tokens:
            series_BTRC = inputs.series_BTF.unflatten(2, (-1, len(layout.channels)))
            series_BTF = self._hide_columns(series_BTRC, _TOKEN_SCALE).flatten(2)
            context_BS = _TOKEN_SCALE * static_BRS[..., : layout.demographic_width].flatten(1)
            logits.append(self.tokens(series_BTF, context_BS))
        return torch.cat(logits)

    def _hide_columns(self, values: Tensor, scale: float) -> Tensor:
        """Dropout of a stay's whole column or channel, which is the last axis."""
        shape = (len(values), *[1] * (values.dim() - 2), values.shape[-1])
        kept = values.new_full(shape, scale)
        return values * functional.dropout(kept, self._settings.input_dropout, self.training)
