"""The paper's attention, in which every head has full D x D matrices.

A head's scores are (q Wq)(x Wk)^T = q (Wq Wk^T) x^T, and its share of the output is
A (x Wv) Wo = (A x)(Wv Wo). Forming both products once a step leaves x itself as the keys and
values of every head. G counts sets of weights: one, or one for each channel.
"""

from typing import NamedTuple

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
    weights = _weights(_project(queries_NQD, folded.score), tokens_NTD)
    mixed = torch.bmm(weights, tokens_NTD).view(len(folded.output), -1, folded.output.shape[1])
    return torch.bmm(mixed, folded.output)


def _project(queries_NQD: Tensor, score: Tensor) -> Tensor:
    """N x (Q H) x D"""
    sequences, _, width = queries_NQD.shape
    return torch.bmm(queries_NQD.reshape(len(score), -1, width), score).view(sequences, -1, width)


def _weights(projected: Tensor, tokens_NTD: Tensor) -> Tensor:
    if not projected.is_cpu:
        return torch.bmm(projected, tokens_NTD.mT).softmax(2)
    # The CPU's softmax is several times faster down columns than along short rows.
    scores = torch.bmm(tokens_NTD, projected.mT)
    return torch.softmax(scores, 1, out=None if scores.requires_grad else scores).mT
