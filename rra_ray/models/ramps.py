"""The tandem's scaling: each number becomes a few ramps between quantiles of its column.

A weighted sum of ramps is a piecewise-linear function, so the first layer can learn that both a
low and a high value are bad, and an outlier counts no more than the 1st or 99th percentile.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from rra_ray.config.train import TrialSettings
from rra_ray.data.features import Features, select_columns
from rra_ray.data.schema import Schema
from rra_ray.models.inputs import ColumnScaler, Inputs, Layout
from rra_ray.models.tokens import pool_hours, token_count
from rra_ray.models.trends import trend_count, trends

SAMPLE_STAYS = 2048
_TAIL = 0.01


@dataclass(frozen=True)
class RampLayout(Layout):
    demographic_width: int
    """How many columns come before the trends."""


class _Ramps(nn.Module):
    """From ... x columns to ... x ramps x columns, centred; an unknown number gives zeros."""

    start: Tensor
    slope: Tensor
    mean: Tensor

    def __init__(self, ramps: int, columns: int) -> None:
        super().__init__()
        for name in ("start", "slope", "mean"):
            self.register_buffer(name, torch.zeros(ramps, columns))

    def fit(self, values: Tensor, known: Tensor) -> None:
        if not self.start.numel():
            return
        rows = values.flatten(0, -2)
        shares = torch.linspace(_TAIL, 1 - _TAIL, len(self.start) + 1).to(rows)
        # A column that nobody has a value for gets equal edges, and so no ramps.
        known_rows = rows.where(known.flatten(0, -2), torch.nan)
        edges = known_rows.T.contiguous().nanquantile(shares, dim=1).nan_to_num()
        width = edges.diff(dim=0)
        self.start.copy_(edges[:-1])
        # Between quantiles that tie, or nearly, a ramp would only magnify rounding errors.
        self.slope.copy_(torch.where(width > 1e-4 * edges.abs().amax(0), 1 / width, 0))
        self.mean.copy_(self._rise(rows).nanmean(0).nan_to_num())

    def _rise(self, values: Tensor) -> Tensor:
        return (values[..., None, :] - self.start).mul_(self.slope).clamp_(0, 1)

    def forward(self, values: Tensor) -> Tensor:
        return self._rise(values).sub_(self.mean).nan_to_num_()


class RampScaler(nn.Module):
    """Static columns and trends go to `static_BS` and tokens to `series_BTF`, ramp after ramp."""

    def __init__(self, schema: Schema, settings: TrialSettings) -> None:
        super().__init__()
        self._inputs, model = settings.inputs, settings.model
        self._hours_per_token = model.hours_per_token
        columns = select_columns(schema, self._inputs)
        channels = len(columns.channels)
        self.static = ColumnScaler([range(len(f.categories)) for f in columns.static])
        summaries = len(self.static.sources) + trend_count(self._inputs) * channels
        self.summaries = _Ramps(model.ramps, summaries)
        self.hourly = _Ramps(model.ramps * self._inputs.chart, channels)
        inputs = [channels + own for own in self.static.sources]
        self.input_of_static = [
            *inputs,
            *[*range(channels)] * trend_count(self._inputs),
        ] * model.ramps
        self.layout = RampLayout(
            hours=token_count(columns.hours, model.hours_per_token),
            static_width=model.ramps * summaries,
            channels=tuple(channel.name for channel in columns.channels),
            discrete=(False,) * channels,
            channel_of_column=tuple(range(channels))
            * (len(self.hourly.start) + self._inputs.masks),
            codes=columns.codes,
            demographic_width=len(self.static.sources),
        )

    def fit(self, sample: Features[Tensor]) -> None:
        summaries = self._summarise(sample)
        self.summaries.fit(summaries, ~summaries.isnan())
        self.hourly.fit(sample.values_BTC, sample.measured_BTC)

    def _summarise(self, features: Features[Tensor]) -> Tensor:
        static_BS = features.static_BS[:, self.static.source]
        static_BS = static_BS.where(self.static.level.isnan(), static_BS == self.static.level)
        return torch.cat([static_BS, trends(features, self._inputs)], dim=1)

    def forward(self, features: Features[Tensor]) -> Inputs:
        series = [pool_hours(self.hourly(features.values_BTC).flatten(2), self._hours_per_token)]
        if self._inputs.masks:
            measured_BTC = features.measured_BTC.to(series[0].dtype)
            series.append(pool_hours(measured_BTC, self._hours_per_token))
        summaries_BS = self.summaries(self._summarise(features)).flatten(1)
        return Inputs(summaries_BS, torch.cat(series, dim=2), features.codes_BK)
