"""The paper's temporal encoder: post-norm layers over each channel's hours, then their mean."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from rra_ray.config.model import ModelSettings
from rra_ray.models.attention import Attention, Folded, attend
from rra_ray.models.cpu_attention import key_and_value_weights, look_up, mix
from rra_ray.models.dropout import dropout
from rra_ray.models.fused_layer import covers, fused_layers
from rra_ray.models.precision import no_autocast, working_dtype
from rra_ray.models.repeats import SHAPE_STEP, Distinct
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

    @property
    def folded(self) -> Folded:
        return Folded(self.score, self.output)

    def to(self, dtype: torch.dtype) -> "LayerWeights":
        return LayerWeights(*(own.to(dtype) for own in self))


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
        self.heads, self.dropout = settings.heads, settings.dropout
        self.register_buffer("position_TD", _sinusoids(hours, settings.width), persistent=False)

    def forward(self, hidden_CBTD: Tensor) -> Tensor:
        """Returns one token for each channel and stay, C x B x D."""
        dtype = working_dtype(hidden_CBTD)
        with no_autocast(hidden_CBTD):
            layers = self._fold()
            hidden_CBTD = hidden_CBTD.to(dtype) + self.position_TD.to(dtype)
            hidden_GNTD = hidden_CBTD.reshape(len(layers[0].score), -1, *self.position_TD.shape)
            share = self.dropout if self.training else 0
            if covers(hidden_GNTD, layers[0].expand.shape[2], share):
                tokens_GND = fused_layers(hidden_GNTD, layers, share).mean(2, dtype=torch.float32)
            else:
                tokens_GND = self._sliced(hidden_GNTD, layers)
            return tokens_GND.view(*hidden_CBTD.shape[:2], -1)

    def encode_distinct(self, embedded_CKD: Tensor, distinct: Distinct) -> Tensor:
        """On a CPU and with shared weights, a token for each distinct sequence: N x D.

        The first layer's keys and values are linear in a reading plus a position, so they are sums
        of two rows of a table. That saves a third of the layer's arithmetic at the published size.
        """
        dtype, (hours, width) = working_dtype(embedded_CKD), self.position_TD.shape
        embedded, (_, readings_U, sequences_NT, _) = embedded_CKD.flatten(0, 1), distinct
        slices = sequences_NT.split(self._slice_size(dtype, groups=1))
        if not _tables_pay(hours + len(readings_U), sequences_NT.numel(), len(slices), width):
            hidden_RD = embedded.index_select(0, readings_U[sequences_NT.flatten()])
            return self.forward(hidden_RD.view(1, -1, hours, width))[0]
        with no_autocast(embedded):
            layers = self._fold()
            table = torch.cat([self.position_TD, embedded.index_select(0, readings_U)])
            projected = (table @ own.squeeze(0) for own in key_and_value_weights(layers[0].folded))
            tables = [own.to(dtype) for own in (table, *projected)]
            layers, tokens = [layer.to(dtype) for layer in layers], []
            for part_NT in slices:
                rows_NT2 = torch.stack([hours + part_NT, torch.arange(hours).expand_as(part_NT)], 2)
                hidden_RD, *first = look_up(rows_NT2.flatten(0, 1), *tables)
                tokens.append(self._encode(hidden_RD.view(1, -1, hours, width), layers, first))
            return torch.cat(tokens, dim=1).squeeze(0)

    def _fold(self) -> list[LayerWeights]:
        return [layer.fold() for layer in self.layers]  # type: ignore[operator]

    def _sliced(self, hidden_GNTD: Tensor, layers: Sequence[LayerWeights]) -> Tensor:
        layers = [layer.to(hidden_GNTD.dtype) for layer in layers]
        size = self._slice_size(hidden_GNTD.dtype, len(hidden_GNTD))
        slices = hidden_GNTD.split(size, dim=1) if hidden_GNTD.is_cpu else [hidden_GNTD]
        return torch.cat([self._encode(part, layers) for part in slices], dim=1)

    def _slice_size(self, dtype: torch.dtype, groups: int) -> int:
        hours, width = self.position_TD.shape
        # The largest is every head's projection or, in a long window, its attention weights.
        largest = groups * self.heads * hours * max(hours, width) * dtype.itemsize
        size = max(1, _SLICE_BYTES // largest)
        return size - size % SHAPE_STEP if size > SHAPE_STEP else size

    def _encode(
        self, hidden_GNTD: Tensor, layers: Sequence[LayerWeights], first: Sequence[Tensor] = ()
    ) -> Tensor:
        """`first` may hold the first layer's keys and values. R counts all a group's hours."""
        hidden_GRD = hidden_GNTD.flatten(1, 2)
        for depth, layer in enumerate(layers, start=1):
            attended = self._attend(hidden_GRD, layer, first if depth == 1 else ())
            hidden_GRD = _norm(self._add(hidden_GRD, attended), layer.gain1, layer.shift1)
            expanded = torch.baddbmm(layer.expand_bias, hidden_GRD, layer.expand).relu_()
            contracted = torch.baddbmm(layer.contract_bias, expanded, layer.contract)
            hidden_GRD = self._add(hidden_GRD, contracted)
            if depth < len(layers):
                hidden_GRD = _norm(hidden_GRD, layer.gain2, layer.shift2)
        # The last gain and shift commute with the mean, and cost less after it.
        pooled_GND = _normalise(hidden_GRD).view_as(hidden_GNTD).mean(2).to(self.position_TD.dtype)
        return torch.addcmul(layer.shift2, pooled_GND, layer.gain2)

    def _attend(self, hidden_GRD: Tensor, layer: LayerWeights, known: Sequence[Tensor]) -> Tensor:
        hidden_NTD = hidden_GRD.reshape(-1, *self.position_TD.shape)
        if not hidden_GRD.is_cpu:
            return attend(hidden_NTD, hidden_NTD, layer.folded)
        keys, values = known or (
            torch.bmm(hidden_GRD, own) for own in key_and_value_weights(layer.folded)
        )
        return mix(hidden_NTD, keys, values).view_as(hidden_GRD)

    def _add(self, hidden: Tensor, update: Tensor) -> Tensor:
        return hidden + dropout(update, self.dropout, self.training)


def _tables_pay(rows: int, look_ups: int, slices: int, width: int) -> bool:
    """A row costs about what two look-ups save, and then a gradient from every slice."""
    return rows * (2 + 8 * slices / width) < look_ups


def _norm(hidden_GRD: Tensor, gain: Tensor, shift: Tensor) -> Tensor:
    # The CPU's kernel takes one gain and shift, and in bf16 would sum their gradients in bf16.
    if hidden_GRD.is_cpu and len(gain) == 1 and gain.dtype != torch.bfloat16:
        return functional.layer_norm(hidden_GRD, gain.shape[2:], gain.view(-1), shift.view(-1))
    return torch.addcmul(shift, _normalise(hidden_GRD), gain)


def _normalise(hidden_GRD: Tensor) -> Tensor:
    width = hidden_GRD.shape[2:]
    if not hidden_GRD.is_cpu:
        return functional.layer_norm(hidden_GRD, width)
    # Without a gain and a shift, the CPU's kernel takes a slower loop.
    ones, zeros = hidden_GRD.new_ones(width), hidden_GRD.new_zeros(width)
    return functional.layer_norm(hidden_GRD, width, ones, zeros)


def _sinusoids(hours: int, width: int) -> Tensor:
    column = torch.arange(width, dtype=torch.float64)
    angle = torch.arange(hours)[:, None] / 10_000 ** ((column - column % 2) / width)
    return torch.where(column % 2 == 0, angle.sin(), angle.cos()).float()
