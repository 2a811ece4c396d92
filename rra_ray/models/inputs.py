"""What a network receives, and the scaling that makes it from clinical units.

Axes, here and in every network: B stays, T hours, C channels, S static columns,
F series columns, K codes, D width, H heads.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from rra_ray.config.train import InputSettings
from rra_ray.data.features import Features, select_columns
from rra_ray.data.schema import Schema

_FIT_STAYS = 4096


class Inputs(NamedTuple):
    static_BS: Tensor
    """Numbers z-scored (0 if unknown), categories one-hot."""
    series_BTF: Tensor
    """Continuous channels z-scored, discrete ones one-hot, then any measurement masks."""
    codes_BK: Tensor
    """Diagnosis codes numbered from 1, padded with zeros."""


@dataclass(frozen=True)
class Layout:
    """The sizes of Inputs, from which a network is built."""

    hours: int
    static_width: int
    channels: tuple[str, ...]
    discrete: tuple[bool, ...]
    """For each channel."""
    channel_of_column: tuple[int, ...]
    codes: tuple[str, ...]

    @property
    def series_width(self) -> int:
        return len(self.channel_of_column)


class ColumnScaler(nn.Module):
    """Along the last axis: z-scores a source without levels, and one-hots a source with them."""

    source: Tensor
    level: Tensor
    numeric: Tensor
    mean: Tensor
    sd: Tensor

    def __init__(self, levels: Sequence[Sequence[float]]) -> None:
        super().__init__()
        self.sources = tuple(index for index, own in enumerate(levels) for _ in own or [0])
        level = torch.tensor([float(value) for own in levels for value in own or [torch.nan]])
        self.register_buffer("source", torch.tensor(self.sources).long(), persistent=False)
        self.register_buffer("level", level, persistent=False)
        self.register_buffer("numeric", level.isnan().float(), persistent=False)
        self.register_buffer("mean", torch.zeros(len(level)))
        self.register_buffer("sd", torch.ones(len(level)))

    def moments(self, values: Tensor) -> Tensor:
        values = values.flatten(0, -2).double()
        sums = [(~values.isnan()).sum(0), values.nansum(0), values.square().nansum(0)]
        return torch.stack(sums)[:, self.source]

    def fit(self, moments: Tensor) -> None:
        mean, mean_square = moments[1:] / moments[0].clamp(min=1)
        variance = mean_square - mean.square()
        self.mean.copy_(mean)
        # A column that never varied leaves its weights untrained, so it reads as 0 in any data.
        self.sd.copy_(torch.where(variance > 1e-12 * mean_square, variance.sqrt(), torch.inf))

    def forward(self, values: Tensor) -> Tensor:
        # On a CPU, indexing the last axis takes thirty times as long as this.
        values = values.gather(-1, self.source.expand(*values.shape[:-1], -1))
        scaled = ((values - self.mean) / self.sd).nan_to_num_()
        # A column without a level compares with NaN, which leaves 0 to add its z-score to.
        return torch.addcmul(values.eq_(self.level), scaled, self.numeric)


class Scaler(nn.Module):
    def __init__(self, schema: Schema, inputs: InputSettings) -> None:
        super().__init__()
        columns = select_columns(schema, inputs)
        self.masks = inputs.masks
        self.static = ColumnScaler([range(len(f.categories)) for f in columns.static])
        self.series = ColumnScaler([c.levels for c in columns.channels if inputs.chart])
        mask_columns = range(len(columns.channels)) if inputs.masks else ()
        self.input_of_static = [len(columns.channels) + own for own in self.static.sources]
        """For each column of `static_BS`: its input, counting channels and then static features."""
        self.layout = Layout(
            hours=columns.hours,
            static_width=len(self.static.sources),
            channels=tuple(channel.name for channel in columns.channels),
            discrete=tuple(bool(channel.levels) for channel in columns.channels),
            channel_of_column=(*self.series.sources, *mask_columns),
            codes=columns.codes,
        )

    def moments(self, features: Features[Tensor], rows: Tensor) -> Tensor:
        """Counts, sums and sums of squares over `rows`. Those of several shards add up."""
        parts = rows.split(_FIT_STAYS)
        static = torch.stack([self.static.moments(features.static_BS[part]) for part in parts])
        series = torch.stack([self.series.moments(features.values_BTC[part]) for part in parts])
        return torch.cat([static, series], dim=2).sum(0)

    def fit(self, moments: Tensor) -> Self:
        self.static.fit(moments[:, : self.layout.static_width])
        self.series.fit(moments[:, self.layout.static_width :])
        return self

    def forward(self, features: Features[Tensor]) -> Inputs:
        series_BTF = self.series(features.values_BTC)
        if self.masks:
            series_BTF = torch.cat([series_BTF, features.measured_BTC], dim=-1)
        return Inputs(self.static(features.static_BS), series_BTF, features.codes_BK)
