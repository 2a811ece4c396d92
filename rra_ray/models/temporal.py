"""Each channel's embedded hours (C x B x T x D), and their encoders to a token (C x B x D)."""

import torch
from torch import Tensor, nn

from rra_ray.config.model import ModelSettings
from rra_ray.models.attention import Attention
from rra_ray.models.build import build_module
from rra_ray.models.convolution import Convolution
from rra_ray.models.dropout import Dropout
from rra_ray.models.inputs import Layout
from rra_ray.models.recurrent import ChannelGRU, FusedRecurrence
from rra_ray.models.transformer import Transformer
from rra_ray.models.weights import linear_weights


class ChannelEmbedding(nn.Module):
    """E_i = ReLU(X_i W_i + b_i), for all channels in one product."""

    owns_CF1: Tensor
    columns_CW: Tensor

    def __init__(self, layout: Layout, width: int) -> None:
        super().__init__()
        channel_F = torch.tensor(layout.channel_of_column)
        owns_CF1 = (torch.arange(len(layout.channels))[:, None] == channel_F).float()[..., None]
        fan_in_C1 = owns_CF1.sum(1)
        self.register_buffer("owns_CF1", owns_CF1, persistent=False)
        # Each channel's own columns, padded with others up to those of the widest channel.
        order_CF = owns_CF1[..., 0].argsort(dim=1, descending=True, stable=True)
        self.register_buffer("columns_CW", order_CF[:, : int(fan_in_C1.max())], persistent=False)
        self.weight = linear_weights(len(channel_F), width, fan_in=fan_in_C1[channel_F])
        self.bias = linear_weights(len(fan_in_C1), width, fan_in=fan_in_C1)

    def forward(self, series_BTF: Tensor) -> Tensor:
        """Returns C x B x T x D."""
        rows, weights = series_BTF.flatten(0, 1), self.owns_CF1 * self.weight
        if self.training:
            rows = rows.expand(len(self.bias), -1, -1)
        else:
            # Products with other channels' zero weights grow with the square of the channels.
            rows = rows.T.contiguous()[self.columns_CW].mT
            weights = weights.take_along_dim(self.columns_CW[..., None], 1)
        embedded = torch.baddbmm(self.bias[:, None], rows, weights)
        return embedded.relu_().view(len(self.bias), *series_BTF.shape[:2], -1)


class LastHour(nn.Module):
    def forward(self, hidden_CBTD: Tensor) -> Tensor:
        return hidden_CBTD[:, :, -1]


class MeanOverHours(nn.Module):
    def forward(self, hidden_CBTD: Tensor) -> Tensor:
        return hidden_CBTD.mean(2)


class MeanOfSelfAttention(nn.Module):
    def __init__(self, settings: ModelSettings, groups: int) -> None:
        super().__init__()
        self.attention = Attention(settings.width, settings.heads, groups)

    def forward(self, hidden_CBTD: Tensor) -> Tensor:
        hidden_NTD = hidden_CBTD.flatten(0, 1).contiguous()
        # All after the softmax is linear, so the mean over hours can come first and cost less.
        mixed_NHD = self.attention.weights(hidden_NTD, hidden_NTD).mean(1) @ hidden_NTD
        output = self.attention.fold().output
        tokens = mixed_NHD.view(len(output), -1, output.shape[1]) @ output
        return tokens.view(*hidden_CBTD.shape[:2], -1)


class ByChannelType(nn.Module):
    """One encoder for the continuous channels, another for the discrete ones."""

    order_C: Tensor
    place_C: Tensor

    def __init__(self, settings: ModelSettings, layout: Layout) -> None:
        super().__init__()
        self.counts = [layout.discrete.count(False), layout.discrete.count(True)]
        self.encoders = nn.ModuleList(
            _build_encoder(name, settings, count, layout.hours)
            for name, count in zip(settings.encoders, self.counts, strict=True)
        )
        order_C = torch.tensor(layout.discrete).argsort(stable=True)
        self.register_buffer("order_C", order_C, persistent=False)
        self.register_buffer("place_C", order_C.argsort(), persistent=False)

    def forward(self, hidden_CBTD: Tensor) -> Tensor:
        parts = hidden_CBTD.index_select(0, self.order_C).split(self.counts)
        tokens = [encoder(part) for encoder, part in zip(self.encoders, parts, strict=True)]
        return torch.cat(tokens).index_select(0, self.place_C)


def build_temporal(settings: ModelSettings, layout: Layout) -> nn.Module:
    names = {settings.encoders[discrete] for discrete in layout.discrete}
    if len(names) > 1:
        return ByChannelType(settings, layout)
    return _build_encoder(names.pop(), settings, len(layout.channels), layout.hours)


def _build_encoder(name: str, settings: ModelSettings, channels: int, hours: int) -> nn.Module:
    width, groups = settings.width, channels if settings.per_channel else 1

    def layer() -> nn.Module:
        if name == "cnn":
            convolution = Convolution(width, width, 3, padded=True, groups=groups)
            return nn.Sequential(convolution, nn.ReLU())
        if name == "gru" and groups > 1:
            return ChannelGRU(width, groups)
        return FusedRecurrence(nn.GRU if name == "gru" else nn.LSTM, width, groups)

    if name == "transformer":
        return Transformer(settings, channels, hours)
    if ":" in name:
        return build_module(name, settings, channels, hours)
    layers = [own for _ in range(settings.layers) for own in (Dropout(settings.dropout), layer())]
    if name == "lstm_sa":
        return nn.Sequential(*layers, MeanOfSelfAttention(settings, groups))
    return nn.Sequential(*layers, MeanOverHours() if name == "cnn" else LastHour())
