"""Each channel's own embedding, E_i = ReLU(X_i W_i + b_i), for all channels in one product."""

import torch
from torch import Tensor, nn

from rra_ray.models.inputs import Layout
from rra_ray.models.weights import linear_weights


class ChannelEmbedding(nn.Module):
    owns_CF1: Tensor

    def __init__(self, layout: Layout, width: int) -> None:
        super().__init__()
        channel_F = torch.tensor(layout.channel_of_column)
        owns_CF1 = (torch.arange(len(layout.channels))[:, None] == channel_F).float()[..., None]
        fan_in_C1 = owns_CF1.sum(1)
        self.register_buffer("owns_CF1", owns_CF1, persistent=False)
        self.weight = linear_weights(len(channel_F), width, fan_in=fan_in_C1[channel_F])
        self.bias = linear_weights(len(fan_in_C1), width, fan_in=fan_in_C1)

    def forward(self, series_BTF: Tensor) -> Tensor:
        """Returns C x B x T x D."""
        rows = series_BTF.flatten(0, 1).expand(len(self.bias), -1, -1)
        embedded = torch.baddbmm(self.bias[:, None], rows, self.owns_CF1 * self.weight)
        return embedded.relu_().view(len(self.bias), *series_BTF.shape[:2], -1)
