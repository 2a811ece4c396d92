"""What repeats within a batch, so that a CPU need compute it only once.

A channel never measured is the same in every stay, and charted values take few distinct levels.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from rra_ray.models.inputs import Layout

# The CPU's bf16 kernels are compiled for each shape, so the count of sequences is rounded up.
SHAPE_STEP = 8


def may_merge(series_BTF: Tensor) -> bool:
    """A GPU's graph and a trace must fit any data, and equal inputs differ in their gradients."""
    tracing = torch.jit.is_tracing()  # type: ignore[attr-defined, no-untyped-call]
    return series_BTF.is_cpu and not tracing and not series_BTF.requires_grad


class Distinct(NamedTuple):
    """A batch as N distinct sequences of U distinct readings."""

    series_KF: Tensor
    """Each channel's columns hold its distinct readings, padded to the same count K."""
    readings_U: Tensor
    """Which of those C x K are no padding."""
    sequences_NT: Tensor
    """Each hour's reading."""
    places_CB: Tensor
    """Each channel and stay's sequence."""


class Repeats(nn.Module):
    probe_F1: Tensor
    channel_F: Tensor

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.channels = len(layout.channels)
        probe = torch.rand(layout.series_width, 1, generator=torch.Generator().manual_seed(0))
        self.register_buffer("probe_F1", 1 + probe, persistent=False)
        self.register_buffer("channel_F", torch.tensor(layout.channel_of_column), persistent=False)

    def forward(self, series_BTF: Tensor, *, merge_sequences: bool = True) -> Distinct:
        columns_FK, ranks_CR = self._readings(series_BTF.flatten(0, 1).T.contiguous())
        counts_C1 = ranks_CR.amax(1, keepdim=True) + 1
        readings_U = (torch.arange(columns_FK.shape[1]) < counts_C1).flatten().nonzero()[:, 0]
        firsts_C1 = counts_C1.cumsum(0) - counts_C1
        sequences_NT = (ranks_CR + firsts_C1).reshape(-1, series_BTF.shape[1])
        places = torch.arange(len(sequences_NT))
        if merge_sequences:
            sequences_NT, places = _merge(sequences_NT)
        return Distinct(columns_FK.T, readings_U, sequences_NT, places.view(self.channels, -1))

    def _readings(self, columns_FR: Tensor) -> tuple[Tensor, Tensor]:
        """Each channel's distinct readings, and the place among them of each of its R hours."""
        hours_CR = torch.arange(columns_FR.shape[1]).expand(self.channels, -1)
        sums_CR = torch.zeros(hours_CR.shape, dtype=torch.float64)
        sums_CR.index_add_(0, self.channel_F, columns_FR.double() * self.probe_F1)
        ranks_CR = _ranks(sums_CR)
        hours_CK = hours_CR.new_zeros(self.channels, int(ranks_CR.max()) + 1)
        columns_FK = columns_FR.gather(1, hours_CK.scatter_(1, ranks_CR, hours_CR)[self.channel_F])
        # Equal sums only suggest equal readings; the values decide.
        exact = columns_FK.gather(1, ranks_CR[self.channel_F]).equal(columns_FR)
        return (columns_FK, ranks_CR) if exact else (columns_FR, hours_CR)


def _ranks(values_CR: Tensor) -> Tensor:
    """Each value's place among the distinct ones of its row. NumPy's sort is the faster."""
    order_CR = torch.from_numpy(values_CR.numpy().argsort(1))
    ascending_CR = values_CR.gather(1, order_CR)
    steps_CR = ascending_CR.diff(dim=1, prepend=ascending_CR[:, :1]) != 0
    return torch.empty_like(order_CR).scatter_(1, order_CR, steps_CR.cumsum(1))


def _merge(sequences_NT: Tensor) -> tuple[Tensor, Tensor]:
    """The distinct rows, and the place of each row among them."""
    as_bytes = sequences_NT.contiguous().numpy().view(f"V{sequences_NT[0].nbytes}")[:, 0]
    _, kept, places = np.unique(as_bytes, return_index=True, return_inverse=True)
    padding = min(-len(kept) % SHAPE_STEP, len(sequences_NT) - len(kept))
    return sequences_NT[np.pad(kept, (0, padding))], torch.from_numpy(places)
