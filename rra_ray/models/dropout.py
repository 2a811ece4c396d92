"""Dropout that can draw from its model's own generator, so that models train side by side."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import Tensor, nn
from torch.nn import functional

_GENERATOR = ContextVar[torch.Generator | None]("generator", default=None)


@contextmanager
def drawing_from(generator: torch.Generator | None) -> Iterator[None]:
    """For this thread's dropout on the CPU. None is torch's global generator."""
    earlier = _GENERATOR.set(generator)
    try:
        yield
    finally:
        _GENERATOR.reset(earlier)


def dropout(values: Tensor, share: float, training: bool) -> Tensor:
    if not (training and share and values.is_cpu):
        return functional.dropout(values, share, training)
    # Drawing takes most of the time, so each draw of 64 bits decides four values.
    draws = torch.empty(-(-values.numel() // 4), dtype=torch.int64)
    draws.random_(-(2**63), None, generator=_GENERATOR.get())
    levels = draws.view(torch.int16)[: values.numel()].view(values.shape).float()
    kept = max(1, round((1 - share) * 2**16))
    return values * levels.lt_(kept - 2**15).mul_(2**16 / kept).to(values.dtype)


class Dropout(nn.Dropout):
    def forward(self, values: Tensor) -> Tensor:
        return dropout(values, self.p, self.training)
