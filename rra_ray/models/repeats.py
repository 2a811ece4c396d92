"""Encoding a repeated sequence once: a channel never measured is the same in every stay."""

import torch
from torch import Tensor, nn

from rra_ray.models.inputs import Layout

# The CPU's bf16 kernels are compiled for each shape, so the count of sequences is rounded up.
SHAPE_STEP = 8


class Repeats(nn.Module):
    probe_TF: Tensor
    channel_F: Tensor

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.channels = len(layout.channels)
        generator = torch.Generator().manual_seed(0)
        probe = torch.rand(layout.hours, layout.series_width, generator=generator)
        self.register_buffer("probe_TF", 1 + probe, persistent=False)
        self.register_buffer("channel_F", torch.tensor(layout.channel_of_column), persistent=False)

    def forward(self, series_BTF: Tensor) -> tuple[Tensor, Tensor]:
        """Of the C x B sequences: those to encode, and the place of each among them."""
        stays = len(series_BTF)
        sums_FB = (series_BTF.double() * self.probe_TF).sum(1).T
        sums_CB = sums_FB.new_zeros(self.channels, stays).index_add_(0, self.channel_F, sums_FB)
        ascending, order = sums_CB.sort(dim=1, stable=True)
        twin_CB = order.gather(1, torch.searchsorted(ascending, sums_CB).clamp(max=stays - 1))
        # Equal sums only suggest a twin; the values decide.
        twins_BTF = series_BTF.gather(0, twin_CB[self.channel_F].T[:, None].expand_as(series_BTF))
        gaps_FB = (twins_BTF - series_BTF).abs().sum(1).T
        gaps_CB = gaps_FB.new_zeros(self.channels, stays).index_add_(0, self.channel_F, gaps_FB)
        twin_CB = twin_CB.where(gaps_CB == 0, torch.arange(stays))
        twin_CB += stays * torch.arange(self.channels)[:, None]
        kept, places = twin_CB.unique(return_inverse=True)
        padding = min(-len(kept) % SHAPE_STEP, twin_CB.numel() - len(kept))
        return torch.cat([kept, kept.new_zeros(padding)]), places
