"""The paper's attention, in which every head has full D x D matrices.

A head's scores are (q Wq)(x Wk)^T = q (Wq Wk^T) x^T, and its share of the output is
A (x Wv) Wo = (A x)(Wv Wo). Forming both products once a step leaves x itself as the keys and
values of every head. G counts sets of weights: one, or one for each channel.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from rra_ray.models.weights import linear_weights


class Folded(NamedTuple):
    score: Tensor
    """G x D x (H D)"""
    output: Tensor
    """G x (H D) x D"""


class Attention(nn.Module):
    def __init__(self, width: int, heads: int, groups: int = 1) -> None:
        super().__init__()
        self.query = linear_weights(groups, heads, width, width, fan_in=width)
        self.key = linear_weights(groups, heads, width, width, fan_in=width)
        self.value = linear_weights(groups, heads, width, width, fan_in=width)
        self.output = linear_weights(groups, heads, width, width, fan_in=heads * width)

    def fold(self) -> Folded:
        score_GHDD = self.query @ self.key.mT * self.key.shape[-1] ** -0.5
        return Folded(
            score_GHDD.transpose(1, 2).flatten(2), (self.value @ self.output).flatten(1, 2)
        )

    def forward(self, queries_BQD: Tensor, tokens_BTD: Tensor) -> Tensor:
        return attend(queries_BQD, tokens_BTD, self.fold()).view_as(queries_BQD)

    def weights(self, queries_BQD: Tensor, tokens_BTD: Tensor) -> Tensor:
        """The attention weights, B x Q x H x T."""
        weights = _weights(_project(queries_BQD, self.fold().score), tokens_BTD)
        return weights.reshape(*queries_BQD.shape[:2], -1, tokens_BTD.shape[1])


def attend(queries_NQD: Tensor, tokens_NTD: Tensor, folded: Folded) -> Tensor:
    """N sequences, group after group; the result is G x (rows of a group) x D."""
    projected = _project(queries_NQD, folded.score)
    if projected.is_cpu:
        tokens_NTD = tokens_NTD.to(projected.dtype)
        mixed: Tensor = _Mix.apply(projected, tokens_NTD)  # type: ignore[no-untyped-call]
    else:
        mixed = _weights(projected, tokens_NTD) @ tokens_NTD
    groups, joined_width, _ = folded.output.shape
    return mixed.view(groups, -1, joined_width) @ folded.output


def _project(queries_NQD: Tensor, score: Tensor) -> Tensor:
    """N x (Q H) x D"""
    sequences, _, width = queries_NQD.shape
    return (queries_NQD.reshape(len(score), -1, width) @ score).view(sequences, -1, width)


def _weights(projected: Tensor, tokens_NTD: Tensor) -> Tensor:
    if projected.is_cpu:
        # The CPU's softmax is several times faster down columns than along short rows.
        return (tokens_NTD @ projected.mT).softmax(1).mT
    return (projected @ tokens_NTD.mT).softmax(2)


class _Mix(torch.autograd.Function):
    """Weights times tokens. Autograd would copy the gradient of the weights to transpose it."""

    @staticmethod
    def forward(context: Any, projected: Tensor, tokens_NTD: Tensor) -> Tensor:
        weights = _weights(projected, tokens_NTD)
        context.save_for_backward(projected, tokens_NTD, weights.mT)
        return weights @ tokens_NTD

    @staticmethod
    def backward(context: Any, d_mixed: Tensor) -> tuple[Tensor, Tensor]:
        projected, tokens_NTD, columns = context.saved_tensors
        d_scores = torch._softmax_backward_data(tokens_NTD @ d_mixed.mT, columns, 1, columns.dtype)
        return d_scores.mT @ tokens_NTD, (columns @ d_mixed).baddbmm_(d_scores, projected)
