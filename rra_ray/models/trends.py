"""Summaries of each channel that favour the latest hours, for networks and classical models."""

import torch
from torch import Tensor

from rra_ray.config.train import InputSettings
from rra_ray.data.features import Features

VALUE_TRENDS, MASK_TRENDS = 9, 2


def trend_count(inputs: InputSettings) -> int:
    return VALUE_TRENDS * inputs.chart + MASK_TRENDS * inputs.masks


def trends(features: Features[Tensor], inputs: InputSettings) -> Tensor:
    """B x (trend_count x C)."""
    values_BTC = features.values_BTC
    hours = values_BTC.shape[1]
    age_T = torch.arange(hours - 1, -1, -1, device=values_BTC.device)
    columns = [values_BTC[:, 0, :0]]

    def recent_mean(series_BTC: Tensor, half_life: float) -> Tensor:
        weights_T = 0.5 ** (age_T / half_life)
        return (series_BTC * (weights_T / weights_T.sum())[:, None]).sum(1)

    if inputs.chart:
        # Measured from the last value, a flat series gives exact results, not rounding noise.
        last_BC, quarter = values_BTC[:, -1], max(1, hours // 4)
        change_BTC = values_BTC - last_BC[:, None]
        mean_BC = change_BTC.mean(1)
        columns += [values_BTC[:, 0], last_BC, values_BTC.amin(1), values_BTC.amax(1)]
        columns += [last_BC + mean_BC]
        columns += [last_BC + recent_mean(change_BTC, hours / share) for share in (16, 5)]
        columns += [(change_BTC - mean_BC[:, None]).square().mean(1).sqrt()]
        columns += [change_BTC[:, -quarter:].mean(1) - change_BTC[:, :quarter].mean(1)]
    if inputs.masks:
        measured_BTC = features.measured_BTC.to(values_BTC.dtype)
        columns += [measured_BTC.sum(1), recent_mean(measured_BTC, hours / 6)]
    return torch.cat(columns, dim=1)
