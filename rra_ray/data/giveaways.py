"""Inputs that are the label under another name."""

from math import lgamma, log
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from rra_ray.data.draft import Draft
from rra_ray.errors import UserError

_ODDS = 1e6
"""Against a match by chance, which among a few patients is common."""
_MOST_NUMBERS = 3
"""Yes, no and a gap. With more values, an input may merely be a very good one."""


class Giveaways:
    """Follows each input, part by part, until positive and negative stays share a value of it."""

    def __init__(self, draft: Draft) -> None:
        self._channels = {channel.name: at for at, channel in enumerate(draft.channels)}
        self._texts = {feature.name for feature in draft.static if feature.categories}
        self._suspects: dict[tuple[str, bool], tuple[set[Any], set[Any]]] = {
            (name, by_gaps): (set(), set())
            for name in [*(feature.name for feature in draft.static), *self._channels]
            for by_gaps in (False, True)
        }
        self._patients = [0, 0]

    def add(self, stays: pa.Table, grid_CNT: NDArray[np.float32]) -> None:
        if not self._suspects:
            return
        labels = stays["label"].to_numpy()
        classes = [labels == label for label in (0, 1)]
        for label, rows in enumerate(classes):
            self._patients[label] += len(stays["patient_id"].filter(rows).unique())
        values = {
            name: np.fmax.reduce(grid_CNT[self._channels[name]], axis=1)
            if name in self._channels
            else stays[name].to_numpy()
            for name in {name for name, _ in self._suspects}
        }
        for (name, by_gaps), seen in list(self._suspects.items()):
            cells = pd.isna(values[name]) if by_gaps else values[name]
            most = len(cells) if name in self._texts else _MOST_NUMBERS + 1
            for rows, own in zip(classes, seen, strict=True):
                own.update(None if pd.isna(v) else v for v in pd.unique(cells[rows])[:most])
            varied = name not in self._texts and len(seen[0] | seen[1]) > _MOST_NUMBERS
            if varied or seen[0] & seen[1]:
                del self._suspects[name, by_gaps]

    def refuse(self) -> None:
        labellings = lgamma(sum(self._patients) + 1) - sum(lgamma(n + 1) for n in self._patients)
        for (name, by_gaps), (negative, positive) in self._suspects.items():
            if labellings - len(negative | positive) * log(2) > log(_ODDS):
                kind = "channel" if name in self._channels else "static feature"
                tell = "whether it has a value" if by_gaps else "its value"
                raise UserError(
                    f"The {kind} {name} would give the label away: {tell} alone tells every "
                    "positive stay from every negative one. Leave it out, since an input must be "
                    "known at the time of prediction."
                )
