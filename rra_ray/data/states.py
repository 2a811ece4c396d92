"""From the starts, stops and chartings of a treatment to its value in each hour."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rra_ray.data.grid import HOUR, Window
from rra_ray.data.items import spread
from rra_ray.data.windows import Windows

UNKNOWN_DOSE = 1e-300
"""Outranks 0 in an hour, and yields to any dose that is known."""
_STAYS_AT_ONCE = 5000


def hourly_states(
    readings: pd.DataFrame, windows: Windows, window: Window, silence_is_0: NDArray[np.bool_]
) -> Iterator[pd.DataFrame]:
    """From a treatment's starts, stops and chartings, the highest value that held in each hour."""
    episodes = _episodes(readings[np.isfinite(readings["value"])])
    stay = episodes["stay"].to_numpy()
    begins, ends = windows.first - windows.opens, windows.last - windows.opens
    # The hours of a stay, and then of an episode: from the first until, not through, another.
    entered, left = begins // HOUR, -(-ends // HOUR)
    start, stop = episodes["second"].to_numpy(), episodes["until"].to_numpy()
    first = (start // HOUR).clip(entered[stay], left[stay] - 1)
    until = np.minimum(-(-stop // HOUR), left[stay])
    lengths = np.where(stop > np.maximum(start, begins[stay]), until - first, 0)
    value, hours = episodes["value"].to_numpy(), np.arange(window.hours)
    for low in range(0, len(begins), _STAYS_AT_ONCE):
        stays = slice(low, low + _STAYS_AT_ONCE)
        present = (hours >= entered[stays, None]) & (hours < left[stays, None])
        grid = np.where(present & silence_is_0[stays, None], 0, np.nan).ravel()
        since, before = np.searchsorted(stay, [stays.start, stays.stop])
        episode, nth = spread(lengths[since:before])
        episode += since
        np.fmax.at(
            grid, (stay[episode] - low) * window.hours + first[episode] + nth, value[episode]
        )
        known = np.flatnonzero(~np.isnan(grid) & (grid != UNKNOWN_DOSE))
        member, hour = np.divmod(known, window.hours)
        yield pd.DataFrame({"stay": member + low, "second": hour * HOUR + 1, "value": grid[known]})


def _episodes(readings: pd.DataFrame) -> pd.DataFrame:
    """In order of stay. A charted state lasts its time, unless the next reading comes sooner."""
    readings = readings.assign(
        track=readings["name"].where(readings["parallel"], -1),
        until=readings["second"].astype(np.int64) + readings["lasts"],
    )
    # The end of an interval also ends what was charted during it.
    ended = readings[readings["bounded"] & ~readings["parallel"]]
    readings = pd.concat([readings, ended.assign(second=ended["until"], value=0.0)])
    stay, track, second, until, value = (
        readings[name].to_numpy() for name in ("stay", "track", "second", "until", "value")
    )
    # Of readings at one instant the lowest stands, as a mask beside a ventilator's mode does.
    order = np.lexsort((until, -value, second, track, stay))
    stay, track, second, until = stay[order], track[order], second[order], until[order]
    followed = (stay[1:] == stay[:-1]) & (track[1:] == track[:-1])
    cut = np.flatnonzero(followed & ~readings["bounded"].to_numpy()[order][:-1])
    until[cut] = np.minimum(until[cut], second[cut + 1])
    return pd.DataFrame({"stay": stay, "second": second, "until": until, "value": value[order]})
