"""The paper's temporal encoder: post-norm layers over each channel's hours, then their mean."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from rra_ray.config.model import ModelSettings
from rra_ray.models.attention import Attention, Folded, attend
from rra_ray.models.dropout import dropout
from rra_ray.models.fused_layer import covers, fused_layer
from rra_ray.models.precision import no_autocast, working_dtype
from rra_ray.models.repeats import SHAPE_STEP
from rra_ray.models.weights import linear_weights

# On a CPU, sequences go through all layers in slices whose activations stay in cache.
_SLICE_BYTES = 4_000_000


class LayerWeights(NamedTuple):
    """One layer's weights as a step uses them. Each starts with the axis G."""

    score: Tensor
    output: Tensor
    gain1: Tensor
    shift1: Tensor
    expand: Tensor
    expand_bias: Tensor
    contract: Tensor
    contract_bias: Tensor
    gain2: Tensor
    shift2: Tensor


class EncoderLayer(nn.Module):
    def __init__(self, settings: ModelSettings, groups: int) -> None:
        super().__init__()
        width, hidden = settings.width, settings.feed_forward or 2 * settings.width
        self.attention = Attention(width, settings.heads, groups)
        self.gain1 = nn.Parameter(torch.ones(groups, 1, width))
        self.shift1 = nn.Parameter(torch.zeros(groups, 1, width))
        self.expand = linear_weights(groups, width, hidden, fan_in=width)
        self.expand_bias = linear_weights(groups, 1, hidden, fan_in=width)
        self.contract = linear_weights(groups, hidden, width, fan_in=hidden)
        self.contract_bias = linear_weights(groups, 1, width, fan_in=hidden)
        self.gain2 = nn.Parameter(torch.ones(groups, 1, width))
        self.shift2 = nn.Parameter(torch.zeros(groups, 1, width))

    def fold(self) -> LayerWeights:
        return LayerWeights(*self.attention.fold(), *self.parameters(recurse=False))


class Transformer(nn.Module):
    position_TD: Tensor

    def __init__(self, settings: ModelSettings, channels: int, hours: int) -> None:
        super().__init__()
        groups = channels if settings.per_channel else 1
        self.layers = nn.ModuleList(EncoderLayer(settings, groups) for _ in range(settings.layers))
        self.dropout = settings.dropout
        self.register_buffer("position_TD", _sinusoids(hours, settings.width), persistent=False)

    def forward(self, hidden_CBTD: Tensor) -> Tensor:
        """Returns one token for each channel and stay, C x B x D."""
        dtype = working_dtype(hidden_CBTD)
        with no_autocast(hidden_CBTD):
            layers = [layer.fold() for layer in self.layers]  # type: ignore[operator]
            hidden_CBTD = hidden_CBTD.to(dtype) + self.position_TD.to(dtype)
            hidden_GNTD = hidden_CBTD.reshape(len(layers[0].score), -1, *self.position_TD.shape)
            dropping = self.training and self.dropout > 0
            fused = not dropping and covers(hidden_GNTD, layers[0].expand.shape[2])
            tokens_GND = (self._fused if fused else self._sliced)(hidden_GNTD, layers)
            return tokens_GND.view(*hidden_CBTD.shape[:2], -1)

    def _fused(self, hidden_GNTD: Tensor, layers: Sequence[LayerWeights]) -> Tensor:
        for layer in layers:
            heads = layer.score.shape[2] // layer.score.shape[1]
            hidden_GNTD = fused_layer(hidden_GNTD, layer, heads)
        return hidden_GNTD.mean(2, dtype=torch.float32)

    def _sliced(self, hidden_GNTD: Tensor, layers: Sequence[LayerWeights]) -> Tensor:
        layers = [LayerWeights(*(own.to(hidden_GNTD.dtype) for own in layer)) for layer in layers]
        hours, width = self.position_TD.shape
        # The largest is every head's projection or, in a long window, its attention weights.
        growth = layers[0].score.shape[2] // width * max(hours, width) // width
        size = max(1, _SLICE_BYTES // (growth * hidden_GNTD[:, 0].nbytes))
        size -= size % SHAPE_STEP if size > SHAPE_STEP else 0
        slices = hidden_GNTD.split(size, dim=1) if hidden_GNTD.is_cpu else [hidden_GNTD]
        return torch.cat([self._encode(part, layers) for part in slices], dim=1)

    def _encode(self, hidden_GNTD: Tensor, layers: Sequence[LayerWeights]) -> Tensor:
        """R counts the hours of all a group's sequences."""
        hidden_GRD = hidden_GNTD.flatten(1, 2)
        for depth, layer in enumerate(layers, start=1):
            hidden_NTD = hidden_GRD.reshape(-1, *self.position_TD.shape)
            attended = attend(hidden_NTD, hidden_NTD, Folded(layer.score, layer.output))
            hidden_GRD = self._add_and_norm(hidden_GRD, attended)
            hidden_GRD = torch.addcmul(layer.shift1, hidden_GRD, layer.gain1)
            expanded = torch.baddbmm(layer.expand_bias, hidden_GRD, layer.expand).relu_()
            contracted = torch.baddbmm(layer.contract_bias, expanded, layer.contract)
            hidden_GRD = self._add_and_norm(hidden_GRD, contracted)
            if depth == len(layers):
                # The last gain and shift commute with the mean, and cost less after it.
                hidden_GRD = hidden_GRD.view_as(hidden_GNTD).mean(2).to(self.position_TD.dtype)
            hidden_GRD = torch.addcmul(layer.shift2, hidden_GRD, layer.gain2)
        return hidden_GRD

    def _add_and_norm(self, hidden: Tensor, update: Tensor) -> Tensor:
        # Gain and shift stay outside: the CPU kernel would sum their gradients in bf16.
        update = dropout(update, self.dropout, self.training)
        return functional.layer_norm(hidden + update, hidden.shape[-1:])


def _sinusoids(hours: int, width: int) -> Tensor:
    column = torch.arange(width, dtype=torch.float64)
    angle = torch.arange(hours)[:, None] / 10_000 ** ((column - column % 2) / width)
    return torch.where(column % 2 == 0, angle.sin(), angle.cos()).float()
