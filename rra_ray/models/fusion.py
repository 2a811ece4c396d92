"""Five ways to fuse the static vector (B x D) with the channel tokens (B x C x D)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from rra_ray.config.model import ModelSettings
from rra_ray.models.attention import Attention
from rra_ray.models.build import build_module
from rra_ray.models.dropout import Dropout


class Concat(nn.Module):
    def forward(self, static_BD: Tensor, tokens_BCD: Tensor) -> Tensor:
        return torch.cat([static_BD, tokens_BCD.flatten(1)], dim=1)


class Attentive(nn.Module):
    """SAF: the static vector attends over itself and the tokens. DSAF mixes the tokens first."""

    def __init__(self, settings: ModelSettings, *, intra: bool) -> None:
        super().__init__()
        self.intra = Attention(settings.width, settings.heads) if intra else None
        self.inter = Attention(settings.width, settings.heads)

    def forward(self, static_BD: Tensor, tokens_BCD: Tensor) -> Tensor:
        fused_B1D: Tensor = self.inter(*self._query_and_tokens(static_BD, tokens_BCD))
        return fused_B1D.squeeze(1)

    def weights(self, static_BD: Tensor, tokens_BCD: Tensor) -> Tensor:
        """The inter step's attention, B x H x (1 + C), the static vector first."""
        return self.inter.weights(*self._query_and_tokens(static_BD, tokens_BCD)).squeeze(1)

    def _query_and_tokens(self, static_BD: Tensor, tokens_BCD: Tensor) -> tuple[Tensor, Tensor]:
        if self.intra:
            tokens_BCD = self.intra(tokens_BCD, tokens_BCD)
        return static_BD[:, None], torch.cat([static_BD[:, None], tokens_BCD], dim=1)


class Gated(nn.Module):
    """CGRN: a gated residual network on each token, with the static vector as its context."""

    def __init__(self, settings: ModelSettings, *, self_attention: bool) -> None:
        super().__init__()
        width = settings.width
        self.token = nn.Linear(width, width)
        self.context = nn.Linear(width, width, bias=False)
        self.hidden = nn.Linear(width, width)
        self.dropout = Dropout(settings.dropout)
        self.gate = nn.Linear(width, 2 * width)
        self.norm = nn.LayerNorm(width)
        self.attention = Attention(width, settings.heads) if self_attention else None

    def forward(self, static_BD: Tensor, tokens_BCD: Tensor) -> Tensor:
        mixed = functional.elu(self.token(tokens_BCD) + self.context(static_BD)[:, None])
        gated = functional.glu(self.gate(self.dropout(self.hidden(mixed))))
        gated_BCD: Tensor = self.norm(tokens_BCD + gated)
        if self.attention:
            gated_BCD = self.attention(gated_BCD, gated_BCD)
        return gated_BCD.flatten(1)


def build_fusion(settings: ModelSettings, channels: int) -> tuple[nn.Module, int]:
    """The fusion and the width of its output. Without channels there is nothing to fuse."""
    match settings.fusion if channels else "concat":
        case "concat":
            return Concat(), (1 + channels) * settings.width
        case "saf" | "dsaf":
            return Attentive(settings, intra=settings.fusion == "dsaf"), settings.width
        case "cgrn" | "cgrn_sa":
            gated = Gated(settings, self_attention=settings.fusion == "cgrn_sa")
            return gated, channels * settings.width
    own = build_module(settings.fusion, settings, channels).eval()
    with torch.no_grad():
        fused = own(torch.zeros(2, settings.width), torch.zeros(2, channels, settings.width))
    return own.train(), fused.shape[-1]
