"""Hospitals, alone or joined, in groups large enough to report."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from rra_ray.data.features import Array
from rra_ray.stats.small_cells import MIN_CELL, is_small

_MAX_GROUPS = 30
_NAMED = 3


def hospital_groups(
    hospitals: "pd.Series[str]", admit: Callable[[Array], bool], labels: Array
) -> dict[str, Array]:
    """The rows of each hospital that can stand alone, then of the rest, joined in order of name.

    Empty if that leaves a single group.
    """
    left = {
        str(name): np.asarray(rows) for name, rows in hospitals.groupby(hospitals).indices.items()
    }
    fewest_stays = len(labels) / _MAX_GROUPS * (len(left) > _MAX_GROUPS)
    groups: dict[str, Array] = {}

    def take(names: list[str], least: int) -> bool:
        rows = np.sort(np.concatenate([left[name] for name in names]))
        if np.bincount(labels[rows], minlength=2).min() < least or len(rows) < fewest_stays:
            return False
        rest = np.setdiff1d(np.concatenate(list(left.values())), rows)
        if is_small(labels[rest]) or not admit(rows):
            return False
        groups[_title(names, bool(alone))] = rows
        for name in names:
            del left[name]
        return True

    alone: list[str] = []
    ordered = sorted(left, key=lambda name: (len(name), name))
    alone = [name for name in ordered if take([name], MIN_CELL)]
    joined: list[str] = []
    for name in (name for name in ordered if name not in alone):
        joined.append(name)
        # Twice the least, since groups at the limit would leave the audit no room for any other.
        joined = [] if take(joined, 2 * MIN_CELL) else joined
    if groups:
        rest = [name for name in ordered if name in left]
        groups[_title(rest, bool(alone))] = np.sort(np.concatenate([left[name] for name in rest]))
    return groups


def _title(names: list[str], others_shown: bool) -> str:
    if len(names) <= _NAMED:
        return " or ".join(names)
    return f"{len(names)}{' other' * others_shown} hospitals, {names[0]} to {names[-1]}"
