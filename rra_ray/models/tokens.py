"""Averaging hours into fewer tokens."""

import torch
from torch import Tensor


def token_count(hours: int, hours_per_token: int) -> int:
    return -(-hours // hours_per_token)


def pool_hours(series_BTF: Tensor, hours_per_token: int) -> Tensor:
    """Counted from the last hour, so that only the oldest token can be short."""
    if hours_per_token == 1:
        return series_BTF
    whole, left = divmod(series_BTF.shape[1], hours_per_token)
    tokens = series_BTF[:, left:].unflatten(1, (whole, hours_per_token)).mean(2)
    return torch.cat([series_BTF[:, :left].mean(1, keepdim=True), tokens], 1) if left else tokens
