"""The single-modality networks of Lin et al., which repeat the static columns at every hour."""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from rra_ray.config.model import ModelSettings
from rra_ray.errors import UserError
from rra_ray.models.codes import StaticColumns
from rra_ray.models.convolution import Convolution
from rra_ray.models.dropout import Dropout
from rra_ray.models.inputs import Inputs, Layout
from rra_ray.models.precision import no_autocast
from rra_ray.models.recurrent import hidden_states

# Each stage maps B x T x columns to B x T x `width`, or to B x `width` if it ends a network.


class LSTM(nn.Module):
    def __init__(self, settings: ModelSettings, columns: int, *, both_ways: bool = False) -> None:
        super().__init__()
        units = settings.units // 2 if both_ways else settings.units
        self.rnn = nn.LSTM(columns, units, batch_first=True, bidirectional=both_ways)
        self.dropout = Dropout(settings.dropout)
        self.width = 2 * units if both_ways else units

    def forward(self, sequence: Tensor) -> Tensor:
        states: Tensor = self.dropout(hidden_states(self.rnn, sequence))
        return states


class LastState(LSTM):
    def forward(self, sequence: Tensor) -> Tensor:
        state: Tensor = self.dropout(hidden_states(self.rnn, sequence)[:, -1])
        return state


class PaddedFilters(nn.Module):
    def __init__(self, settings: ModelSettings, columns: int) -> None:
        super().__init__()
        self.branches = _branches(settings, columns, padded=True)
        self.dropout = Dropout(settings.filter_dropout)
        self.width = len(settings.kernels) * settings.filters

    def forward(self, sequence: Tensor) -> Tensor:
        maps = torch.cat([branch(sequence) for branch in self.branches], dim=2).relu_()
        kept: Tensor = self.dropout(maps)
        return kept


class PooledFilters(nn.Module):
    def __init__(self, settings: ModelSettings, columns: int, hours: int) -> None:
        super().__init__()
        if hours <= (kernel := max(settings.kernels)):
            raise UserError(
                f"{settings.kind} with a kernel of {kernel} needs at least {kernel + 1} hours, "
                f"but has {hours}. Use more hours or smaller model.kernels."
            )
        self.branches = _branches(settings, columns, padded=False)
        self.dropout = Dropout(settings.filter_dropout)
        self.width = settings.filters * sum((hours - k + 1) // 2 for k in settings.kernels)

    def forward(self, sequence: Tensor) -> Tensor:
        maps = torch.cat([_pooled(branch, sequence) for branch in self.branches], dim=1)
        flat: Tensor = self.dropout(maps.relu_().flatten(1))
        return flat


def _branches(settings: ModelSettings, columns: int, *, padded: bool) -> nn.ModuleList:
    return nn.ModuleList(
        Convolution(columns, settings.filters, kernel, padded=padded) for kernel in settings.kernels
    )


def _pooled(branch: Any, sequence_BTD: Tensor) -> Tensor:
    # An odd hour out is the oldest, since the latest hours say most about what comes next.
    odd = (sequence_BTD.shape[1] - branch.kernel + 1) % 2
    maps_BTD = branch(sequence_BTD[:, odd:] if odd else sequence_BTD)
    # Seen as a channels-last image, it pools several times faster than with `max_pool1d`.
    return functional.max_pool2d(maps_BTD[:, None].movedim(3, 1), (1, 2)).movedim(1, 3).squeeze(1)


class SequenceNetwork(nn.Module):
    def __init__(self, settings: ModelSettings, layout: Layout) -> None:
        super().__init__()
        self.static_columns = StaticColumns(settings, layout)
        width = layout.series_width + self.static_columns.width
        self.stages = nn.Sequential()
        if PooledFilters in STAGES[settings.kind] and layout.hours == 1 and not layout.channels:
            raise UserError(f"{settings.kind} filters hourly series, and the dataset has none.")
        for stage in STAGES[settings.kind]:
            sizes = (width, layout.hours) if stage is PooledFilters else (width,)
            self.stages.append(built := stage(settings, *sizes))
            width = built.width
        self.head = nn.Linear(width, 1)

    def forward(self, inputs: Inputs) -> Tensor:
        static_BTS = self.static_columns(inputs)[:, None].expand(-1, inputs.series_BTF.shape[1], -1)
        summary = self.stages(torch.cat([inputs.series_BTF, static_BTS], dim=2))
        with no_autocast(summary):
            logits_B1: Tensor = self.head(summary.to(self.head.weight.dtype))
        return logits_B1.squeeze(1)


_BOTH_WAYS = partial(LSTM, both_ways=True)
STAGES: dict[str, tuple[Any, ...]] = {
    "lstm": (LastState,),
    "bilstm": (_BOTH_WAYS, LastState),
    "cnn": (PooledFilters,),
    "cnn_lstm": (PaddedFilters, LastState),
    "lstm_cnn": (_BOTH_WAYS, LSTM, PooledFilters),
}
