"""An encoder layer's attention on a CPU, where every pass over the scores counts.

The folded weights go to the keys and the values, so that in the first layer both can be looked up.
Each has a row for every hour and head, and the queries are the input itself.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from rra_ray.models.attention import Folded

# Totals between these show that no power overflowed, and that none which matters was lost.
_LEAST_TOTAL, _MOST_TOTAL = 1e-20, 1e20


def key_and_value_weights(folded: Folded) -> tuple[Tensor, Tensor]:
    """Each is G x D x (H D)."""
    width = folded.score.shape[1]
    keys_GDHD = folded.score.unflatten(2, (-1, width)).transpose(1, 3)
    values_GDHD = folded.output.unflatten(1, (-1, width)).transpose(1, 2)
    return keys_GDHD.flatten(2), values_GDHD.flatten(2)


def mix(queries_NTD: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """The sum over heads of each one's weighted mean of the values, N x T x D."""
    shape = len(queries_NTD), -1, queries_NTD.shape[2]
    keys, values = keys.view(shape), values.view(shape)
    mixed: Tensor = _Mix.apply(queries_NTD, keys, values)  # type: ignore[no-untyped-call]
    return mixed


def look_up(rows_RK: Tensor, *tables: Tensor) -> tuple[Tensor, ...]:
    """From each table, R sums of K rows."""
    sums: tuple[Tensor, ...] = _LookUp.apply(rows_RK, *tables)  # type: ignore[no-untyped-call]
    return sums


def _weights(queries_NTD: Tensor, keys: Tensor) -> Tensor:
    """N x T x (H T), the keys first: sums run several times faster down columns."""
    sequences, hours, _ = queries_NTD.shape
    scores = keys.new_empty(sequences, keys.shape[1], hours)
    weights = scores.view(sequences, hours, -1)
    if keys.dtype != torch.bfloat16:
        # Powers of two, with no maximum taken off first, cost half of what torch's softmax does.
        torch.bmm(keys, queries_NTD.mT * math.log2(math.e), out=scores).exp2_()
        totals = weights.sum(1, keepdim=True)
        least, most = map(float, totals.aminmax())
        if least > _LEAST_TOTAL and most < _MOST_TOTAL:
            return weights.mul_(totals.reciprocal_())
    torch.bmm(keys, queries_NTD.mT, out=scores)
    return torch.softmax(weights, 1, out=weights)


class _Mix(torch.autograd.Function):
    """A CPU waits on memory, so this works in place where autograd would allocate or transpose."""

    @staticmethod
    def forward(context: Any, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        weights = _weights(queries, keys)
        context.save_for_backward(queries, keys, values, weights)
        return torch.bmm(weights.view(*keys.shape[:2], -1).mT, values)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, d_mixed: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        queries, keys, values, weights = context.saved_tensors
        d_scores = torch.bmm(values, d_mixed.mT)
        by_key = d_scores.view_as(weights)
        torch._softmax_backward_data(by_key, weights, 1, weights.dtype, grad_input=by_key)
        d_values = torch.bmm(weights.view_as(d_scores), d_mixed)
        return torch.bmm(d_scores.mT, keys), torch.bmm(d_scores, queries), d_values


class _LookUp(torch.autograd.Function):
    """Its backward pass is a look-up too. Torch's own would sort anew for each table."""

    @staticmethod
    def forward(context: Any, rows_RK: Tensor, *tables: Tensor) -> tuple[Tensor, ...]:
        context.save_for_backward(rows_RK)
        context.length = len(tables[0])
        return tuple(functional.embedding_bag(rows_RK, own.detach(), mode="sum") for own in tables)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, *d_sums: Tensor) -> tuple[Tensor | None, ...]:
        (rows_RK,) = context.saved_tensors
        rows = rows_RK.flatten()
        # NumPy sorts 16-bit numbers in linear time.
        narrow = rows.numpy().astype(np.min_scalar_type(context.length))
        users = torch.from_numpy(narrow.argsort(kind="stable") // rows_RK.shape[1])
        counts = rows.bincount(minlength=context.length)
        starts = counts.cumsum(0) - counts
        return None, *(functional.embedding_bag(users, own, starts, mode="sum") for own in d_sums)
