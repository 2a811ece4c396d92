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
    kept = torch.empty_like(values).bernoulli_(1 - share, generator=_GENERATOR.get())
    return values * kept.div_(1 - share)


class Dropout(nn.Dropout):
    def forward(self, values: Tensor) -> Tensor:
        return dropout(values, self.p, self.training)
