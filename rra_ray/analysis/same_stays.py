"""Recognising a stay in another dataset by its readings, whatever its ids.

Runs of coarsely binned readings propose one stay and one shift in time for each stay, which avoids
comparing all pairs. The readings so lined up must then agree far beyond chance.
Axes: N stays, T hours, C channels. Readings are measured in bins of their channel.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rra_ray.data.features import Array
from rra_ray.data.manifest import Manifest

_MAX_CHANNELS = 12
_BINS = 12
"""Between a channel's 5th and 95th percentiles: wide enough that rounding seldom changes a bin."""
_EQUAL, _CLOSE = 0.001, 0.5
_RUN = 8
_MISS_BITS, _MIN_BITS = 2, 30
_CHUNK = 2000
_SPARE_BITS, _MAX_REPEATED = 10, 0.001
_MIX = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Twins:
    rows: Array
    """For each of the other dataset's stays, its row in the first dataset, or -1."""
    searchable: bool
    """Whether most stays on both sides have readings enough to be recognised."""


def shared_channels(own: Manifest, theirs: Manifest) -> list[str]:
    """The most often measured of the continuous channels that both have in one unit."""
    both = {(c.name, c.unit) for c in theirs.channels if not c.levels}
    names = [c.name for c in own.channels if not c.levels and (c.name, c.unit) in both]

    def rarity(name: str) -> float:
        return -min(m.coverage[name].hours / m.stays for m in (own, theirs) if name in m.coverage)

    return sorted(names, key=rarity)[:_MAX_CHANNELS]


def find_twins(own: pa.Table, theirs: pa.Table, channels: list[str]) -> Twins:
    rows = np.full(len(theirs), -1)
    widths = {name: width for name in channels if (width := _bin_width(own[name]))}
    if not (widths and len(theirs)):
        return Twins(rows, searchable=False)
    own_NTC, theirs_NTC = _readings(own, widths), _readings(theirs, widths)
    samples = [side[:: 1 + len(side) // _CHUNK] for side in (own_NTC, theirs_NTC)]
    worth = np.maximum(*map(_worth, samples))
    alignments = len(own) * len(theirs) * (own_NTC.shape[1] + theirs_NTC.shape[1])
    needed = max(np.log2(alignments), _MIN_BITS)
    for their_rows, own_rows, shifts in _candidates(own_NTC, theirs_NTC):
        hours_NT = np.arange(theirs_NTC.shape[1]) + shifts[:, None]
        lined_up = own_NTC[own_rows[:, None], hours_NT % own_NTC.shape[1]]
        lined_up[(hours_NT < 0) | (hours_NT >= own_NTC.shape[1])] = np.nan
        same = _evidence(lined_up, theirs_NTC[their_rows], worth) > needed
        rows[their_rows[same]] = own_rows[same]
    return Twins(rows, all(np.median(_evidence(one, one, worth)) > needed for one in samples))


def find_equal_rows(own: pa.Table, theirs: pa.Table, static: list[str]) -> Twins:
    """For stays with few readings or none: by static features, if they tell patients apart."""
    static = [name for name in static if own[name].type == theirs[name].type]
    known, new = (side.select(static).to_pandas() for side in (own, theirs))
    chances = [(known[name].value_counts(True, dropna=False) ** 2).sum() for name in static]
    if -np.log2(chances).sum() < np.log2(max(1, len(own) * len(theirs))) + _SPARE_BITS:
        return Twins(np.full(len(theirs), -1), searchable=False)
    own_keys, keys = (pd.util.hash_pandas_object(side, index=False) for side in (known, new))
    # Features that go together tell less than their sum, which shows in strangers who are alike.
    strangers = own["patient_id"].to_pandas().groupby(own_keys).transform("nunique") > 1
    if strangers.mean() > _MAX_REPEATED:
        return Twins(np.full(len(theirs), -1), searchable=False)
    row_of = pd.Series(own_keys.index, own_keys)[(~strangers & ~own_keys.duplicated()).to_numpy()]
    return Twins(keys.map(row_of).fillna(-1).to_numpy(int), searchable=True)


def _bin_width(series: pa.ChunkedArray) -> float:
    low, high = pc.tdigest(pc.list_flatten(series), [0.05, 0.95]).fill_null(0).to_pylist()
    return float(high - low) / _BINS


def _readings(stays: pa.Table, widths: dict[str, float]) -> Array:
    series = (pc.list_flatten(stays[name]).to_numpy() / width for name, width in widths.items())
    return np.stack([values.reshape(len(stays), -1) for values in series], axis=-1)


def _worth(stays_NTC: Array) -> Array:
    """The bits of evidence in an equal and in a close reading of each channel.

    To be safe, a stranger is taken to be as like a stay as the stay is like its own last reading.
    """
    steps = np.abs(stays_NTC - _previous(stays_NTC))
    alike = np.array([(steps <= gap).sum(axis=(0, 1)) for gap in (_EQUAL, _CLOSE)])
    chance = (alike + 1) / (np.isfinite(steps).sum(axis=(0, 1)) + 2)
    return np.asarray(np.log2(0.8 / chance.clip(0.02, 0.8)))


def _evidence(first_NTC: Array, second_NTC: Array, worth: Array) -> Array:
    """The bits that speak for each pair being one stay."""
    gaps = np.abs(first_NTC - second_NTC)
    # A value counts once, so that flat, filled-in or alternating readings prove nothing.
    values = np.where(np.isnan(gaps), np.nan, np.round(second_NTC / _CLOSE))
    order = values.argsort(axis=1)
    gaps, values = (np.take_along_axis(part, order, axis=1) for part in (gaps, values))
    gaps[:, 1:][values[:, 1:] == values[:, :-1]] = np.nan
    equal, close, measured = ((gaps <= gap).sum(axis=1) for gap in (_EQUAL, _CLOSE, np.inf))
    bits_NC = equal * worth[0] + (close - equal) * worth[1] - (measured - close) * _MISS_BITS
    # A channel that the two sources read from different items does not speak against the rest.
    return np.asarray(bits_NC.clip(0).sum(axis=1))


def _candidates(own_NTC: Array, theirs_NTC: Array) -> Iterator[tuple[Array, Array, Array]]:
    """Their rows, each with the own row and the shift in hours that share the most runs with it."""
    own_hours, their_hours = own_NTC.shape[1], theirs_NTC.shape[1]
    # A word holds a run's hash above its place, so one plain sort makes an index.
    places = max(len(own_NTC) * own_hours, _CHUNK * their_hours)
    mask = np.uint64(2 ** places.bit_length() - 1)
    parts = []
    for first in range(0, len(own_NTC), _CHUNK):
        parts.append(_runs(own_NTC[first : first + _CHUNK], mask) + np.uint64(first * own_hours))
    index = np.concatenate(parts)
    parts.clear()
    index.sort()
    shape = (_CHUNK, len(own_NTC), own_hours + their_hours)
    for first in range(0, len(theirs_NTC) if len(index) else 0, _CHUNK):
        words = np.sort(_runs(theirs_NTC[first : first + _CHUNK], mask))
        found = index.take(index.searchsorted(words & ~mask), mode="clip")
        hit = (found ^ words) <= mask
        own_row, own_hour = np.divmod((found[hit] & mask).astype(int), own_hours)
        row, hour = np.divmod((words[hit] & mask).astype(int), their_hours)
        pairs = np.ravel_multi_index((row, own_row, own_hour - hour + their_hours), shape)
        pairs, votes = np.unique(pairs, return_counts=True)
        row, own_row, shift = np.unravel_index(pairs[np.argsort(-votes, kind="stable")], shape)
        row, best = np.unique(row, return_index=True)
        yield first + row, own_row[best], shift[best] - their_hours


def _runs(stays_NTC: Array, mask: np.uint64) -> Array:
    """Of changes of bin: within each channel, and for sparse stays across all in order of time."""
    stays, hours, channels = stays_NTC.shape
    bins = np.round(stays_NTC)
    changed = np.isfinite(bins) & (bins != _previous(bins))
    symbols = (np.nan_to_num(bins).astype(int) * channels + np.arange(channels)).view(np.uint64)
    places_NT = np.arange(stays * hours, dtype=np.uint32).reshape(stays, hours)
    words = []
    for chosen in (slice(None), *(slice(c, c + 1) for c in range(channels))):
        kept = changed[..., chosen]
        hashes = symbols[..., chosen][kept]
        place = np.broadcast_to(places_NT[..., None], kept.shape)[kept]
        for step in 2 ** np.arange(_RUN.bit_length() - 1):
            hashes = (hashes[:-step] * _MIX + hashes[step:]) * _MIX
            hashes ^= hashes >> np.uint64(32)
        start, end = place[: len(hashes)], place[_RUN - 1 :]
        words.append((hashes & ~mask | start)[start // hours == end // hours])
    return np.concatenate(words)


def _previous(stays_NTC: Array) -> Array:
    """The last reading before each hour."""
    previous = np.full_like(stays_NTC, np.nan)
    for hour in range(1, stays_NTC.shape[1]):
        last = stays_NTC[:, hour - 1]
        previous[:, hour] = np.where(np.isnan(last), previous[:, hour - 1], last)
    return previous
