"""The stay that reasons compare with: each input as it typically is in development stays."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from rra_ray.config.train import InputSettings
from rra_ray.data.features import encode
from rra_ray.data.schema import Channel, Schema, StaticFeature
from rra_ray.models.trends import trends

_CANDIDATES = 2000


def typical_stay(stays: pa.Table, schema: Schema) -> pa.Table:
    """One row, without codes. Labels play no part."""
    candidates = stays.take(np.arange(0, len(stays), -(-len(stays) // _CANDIDATES)))
    columns: dict[str, Any] = {"codes": pa.array([[]], pa.list_(pa.string()))}
    for feature in schema.static:
        columns[feature.name] = _typical_value(stays[feature.name], feature)
    for channel in schema.channels:
        row = _typical_course(candidates, channel, schema.hours)
        columns[channel.name] = candidates[channel.name].slice(row, 1)
    return pa.table(columns)


def _typical_value(column: pa.ChunkedArray, feature: StaticFeature) -> pa.Array:
    if not feature.categories:
        return pc.quantile(column, 0.5, interpolation="lower")
    counts = column.to_pandas().value_counts().sort_index()
    return pa.array([counts.idxmax() if len(counts) else None], pa.string())


def _typical_course(stays: pa.Table, channel: Channel, hours: int) -> int:
    """The row nearest to the median in level, spread, trend and how often it was measured.

    A real series, as a flat line at the median is itself unusual, and models notice that.
    """
    inputs = InputSettings(masks=True)
    features = encode(stays, Schema(hours=hours, static=(), channels=(channel,)), inputs)
    summaries = trends(features.map(torch.from_numpy), inputs).numpy()
    gaps = np.abs(summaries - np.median(summaries, 0))
    return int(np.square(gaps / np.maximum(gaps.mean(0), 1e-12)).sum(1).argmin())
