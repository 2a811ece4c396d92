"""Swaps among a network's scaled inputs, which serve any module, and the tandem's shortcut."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rra_ray.data.features import Array, Features
from rra_ray.models.inputs import Inputs
from rra_ray.models.risk_model import RiskModel


class NetworkSwaps:
    def __init__(self, model: RiskModel, features: Features[Array]) -> None:
        self._model, self._channels = model, len(model.scaler.layout.channels)
        self.network: Any = model.network
        self.input_of_static = torch.tensor(model.scaler.input_of_static, dtype=torch.long)
        self.input_of_series = torch.tensor(model.scaler.layout.channel_of_column, dtype=torch.long)
        with model.scoring():
            self.own: Inputs = model.scaler(features.map(torch.from_numpy))
            self.prepare()

    def intact(self) -> Array:
        with self._model.scoring():
            return _risks(self.same_series(self.own))

    def swapped(self, donors: Features[Array], inputs: int) -> Array:
        with self._model.scoring():
            theirs = self._model.scaler(donors.map(torch.from_numpy))
            logits = list(self.swap_channels(theirs)) if self._channels else []
            logits += [
                self.same_series(self.own._replace(static_BS=self._static(theirs, index)))
                for index in range(self._channels, inputs)
            ]
        return np.reshape(list(map(_risks, logits[:inputs])), (inputs, len(self.own.static_BS)))

    def with_codes(self, codes_BK: Array) -> Array:
        with self._model.scoring():
            return _risks(self.same_series(self.own._replace(codes_BK=torch.from_numpy(codes_BK))))

    def prepare(self) -> None:
        """A shortcut keeps here what its swaps share."""

    def same_series(self, inputs: Inputs) -> Tensor:
        """The logits of `inputs`, whose series are the stays' own."""
        return self._logits(inputs)

    def swap_channels(self, theirs: Inputs) -> Iterator[Tensor]:
        series_BTF = self.own.series_BTF.clone()
        for channel in range(self._channels):
            columns = _columns(self.input_of_series, channel)
            series_BTF[..., columns] = theirs.series_BTF[..., columns]
            yield self._logits(self.own._replace(series_BTF=series_BTF))
            series_BTF[..., columns] = self.own.series_BTF[..., columns]

    def _static(self, theirs: Inputs, index: int) -> Tensor:
        return torch.where(self.input_of_static == index, theirs.static_BS, self.own.static_BS)

    def _logits(self, inputs: Inputs) -> Tensor:
        # A user's module may write into its inputs.
        logits: Tensor = self.network(
            Inputs(*map(torch.clone, inputs)) if self._model.own_code else inputs
        )
        return logits.reshape(-1, len(inputs.static_BS)).mean(0)


class TandemSwaps(NetworkSwaps):
    """Both first layers are linear, so a channel's change is simply added to their outputs."""

    def swap_channels(self, theirs: Inputs) -> Iterator[Tensor]:
        trends_BD, tokens_BTD = self.network.first_layers(self.own)
        trend_weights_DS, token_weights_DF = self.network.first_weights()
        static_BS = theirs.static_BS - self.own.static_BS
        series_FBT = (theirs.series_BTF - self.own.series_BTF).permute(2, 0, 1).contiguous()
        for channel in range(self._channels):
            trends = _columns(self.input_of_static, channel)
            hourly = _columns(self.input_of_series, channel)
            yield self.network.later_layers(
                trends_BD + static_BS[:, trends] @ trend_weights_DS[:, trends].T,
                tokens_BTD
                + torch.tensordot(
                    series_FBT[hourly].movedim(0, 2), token_weights_DF[:, hourly].T, 1
                ),
            ).mean(0)


def _columns(input_of_column: Tensor, index: int) -> Tensor:
    return torch.nonzero(input_of_column == index)[:, 0]


def _risks(logits: Tensor) -> Array:
    return logits.double().sigmoid().numpy()
