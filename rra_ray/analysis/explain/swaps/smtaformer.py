"""Swaps among SMTAFormer's channel tokens, so that only its fusion runs again.

Axes: Q and K are the channels as queries and as keys of the intra step. K is the one swapped.
"""

from collections.abc import Iterator

import torch
from torch import Tensor

from rra_ray.analysis.explain.swaps.network import NetworkSwaps
from rra_ray.models.attention import Attention
from rra_ray.models.fusion import Attentive
from rra_ray.models.inputs import Inputs
from rra_ray.models.smtaformer import SMTAFormer

# Either keeps the largest array in cache.
_SEQUENCES_AT_ONCE, _PAIRS_AT_ONCE = 2048, 32_768
_LEAST_SHARE = 1e-2


def encode_in_parts(network: SMTAFormer, inputs: Inputs, channels: int) -> tuple[Tensor, Tensor]:
    size = max(1, _SEQUENCES_AT_ONCE // max(1, channels))
    parts = zip(*(own.split(size) for own in inputs), strict=True)
    static, tokens = zip(*(network.encode(Inputs(*part)) for part in parts), strict=True)
    return torch.cat(static), torch.cat(tokens)


class SMTAFormerSwaps(NetworkSwaps):
    def prepare(self) -> None:
        self._static_BD, self._tokens_BCD = encode_in_parts(self.network, self.own, self._channels)

    def same_series(self, inputs: Inputs) -> Tensor:
        static_BD = self.network.static(self.network.static_columns(inputs))
        return self._fuse(static_BD, self._tokens_BCD)

    def swap_channels(self, theirs: Inputs) -> Iterator[Tensor]:
        own_BCD, fusion = self._tokens_BCD, self.network.fusion
        new_BCD = encode_in_parts(self.network, theirs, self._channels)[1].expand_as(own_BCD)
        if isinstance(fusion, Attentive) and fusion.intra:
            size = max(1, _PAIRS_AT_ONCE // self._channels**2)
            parts = (own.split(size) for own in (self._static_BD, own_BCD, new_BCD))
            yield from torch.cat(list(map(self._swap_in_dsaf, *parts))).T
            return
        tokens_BCD = own_BCD.clone()
        for channel in range(self._channels):
            tokens_BCD[:, channel] = new_BCD[:, channel]
            yield self._fuse(self._static_BD, tokens_BCD)
            tokens_BCD[:, channel] = own_BCD[:, channel]

    def _fuse(self, static_BD: Tensor, tokens_BCD: Tensor) -> Tensor:
        logits_B: Tensor = self.network.head(self.network.fusion(static_BD, tokens_BCD))[:, 0]
        return logits_B

    def _swap_in_dsaf(self, static_BD: Tensor, own_BCD: Tensor, new_BCD: Tensor) -> Tensor:
        mixed_BKQD, exact_BK = _attend_swapped(self.network.fusion.intra, own_BCD, new_BCD)
        query_N1D = static_BD.repeat_interleave(self._channels, 0)[:, None]
        tokens = torch.cat([query_N1D, mixed_BKQD.flatten(0, 1)], dim=1)
        logits_BK: Tensor = self.network.head(self.network.fusion.inter(query_N1D, tokens))
        logits_BK = logits_BK.view_as(exact_BK)
        stays, channels = torch.nonzero(~exact_BK, as_tuple=True)
        if len(stays):
            tokens = own_BCD[stays]
            tokens[torch.arange(len(stays)), channels] = new_BCD[stays, channels]
            logits_BK[stays, channels] = self._fuse(static_BD[stays], tokens)
        return logits_BK


def _attend_swapped(intra: Attention, own_BCD: Tensor, new_BCD: Tensor) -> tuple[Tensor, Tensor]:
    """Self-attention with each token swapped in turn, and where rounding leaves that exact.

    A swap takes one term out of every other query's softmax and puts one in.
    """
    width = own_BCD.shape[2]
    score, output = intra.fold()
    score_HDD, output_HDD = (
        score.view(width, -1, width).transpose(0, 1),
        output.view(-1, width, width),
    )
    own_B1CD, new_B1CD = own_BCD[:, None], new_BCD[:, None]
    queries_BHQD, old_BHKD, new_BHKD = (
        own_B1CD @ score_HDD,
        own_B1CD @ output_HDD,
        new_B1CD @ output_HDD,
    )
    scores_BHKQ = own_B1CD @ queries_BHQD.mT
    total_BH1Q = scores_BHKQ.logsumexp(2, keepdim=True)
    out_BHKQ = (scores_BHKQ - total_BH1Q).exp_()
    in_BHKQ = (new_B1CD @ queries_BHQD.mT - total_BH1Q).exp_()
    share_BHKQ = 1 - out_BHKQ + in_BHKQ
    exact_BK = (share_BHKQ.amin((1, 3)) > _LEAST_SHARE) & share_BHKQ.amax((1, 3)).isfinite()
    scale_BHKQ = share_BHKQ.reciprocal_()
    mixed_BKQD = torch.einsum(
        "bhkq,bhkd->bkqd",
        torch.cat([in_BHKQ * scale_BHKQ, out_BHKQ * scale_BHKQ], dim=1),
        torch.cat([new_BHKD, -old_BHKD], dim=1),
    )
    mixed_BKQD += torch.einsum("bhkq,bhqd->bkqd", scale_BHKQ, out_BHKQ.mT @ old_BHKD)

    # The swapped token's own query is new, so it attends afresh.
    queries_BHQD = new_B1CD @ score_HDD
    scores_BHQK = queries_BHQD @ own_B1CD.mT
    scores_BHQK.diagonal(0, 2, 3).copy_((queries_BHQD * new_B1CD).sum(3))
    weights_BHQK = scores_BHQK.softmax(3)
    itself_BHQD = weights_BHQK.diagonal(0, 2, 3)[..., None] * (new_BHKD - old_BHKD)
    mixed_BKQD.diagonal(0, 1, 2).copy_((weights_BHQK @ old_BHKD + itself_BHQD).sum(1).mT)
    return mixed_BKQD, exact_BK
