"""The clinical scores of scores.yaml, from hourly values that end at the window's end."""

import operator
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from numpy.typing import NDArray
from pydantic import Field

from rra_ray.config.base import Settings
from rra_ray.data.channels import Floats

Values = Mapping[str, NDArray[Any]]
"""By name, stays by hours; one column serves for every hour."""

DOSES = ("dobutamine", "dopamine", "epinephrine", "norepinephrine")
_SIGNS = {
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    **{"==": operator.eq, "!=": operator.ne},
}
_READS = {
    "pf_ratio": ("pao2", "fio2"),
    "daily_urine": ("urine",),
    "on_oxygen": ("supplemental_oxygen", "fio2", "ventilated"),
}
_ROOM_AIR, _DAY = 0.21, 24
_SETTING_HOLDS = 4
"""For how many more hours a charted FiO2, ventilation or oxygen supply stands."""


class Score(Settings):
    title: str
    method: str
    worst_of: int | None = None
    decimals: dict[str, int] = Field(default_factory=dict)
    parts: dict[str, dict[str, int]]

    def reads(self, part: str | None = None) -> list[str]:
        """The channels and history features behind one part, or all."""
        parts = [self.parts[part]] if part else self.parts.values()
        names = [name for own in parts for text in own for name, *_ in _conditions(text)]
        return list(dict.fromkeys(read for name in names for read in _READS.get(name, [name])))

    def lacking(self, known: Collection[str]) -> dict[str, list[str]]:
        """The parts that no criterion could judge from these names, and what each would read."""
        return {
            part: [name for name in self.reads(part) if name not in known]
            for part, criteria in self.parts.items()
            if not any(
                all(_derivable(name, known) for name, *_ in _conditions(text)) for text in criteria
            )
        }

    def points(self, values: Values) -> pd.DataFrame:
        """A row a stay and a column a part, which is NaN if nothing is known of it."""
        values = with_derived(values)
        return pd.DataFrame({part: self._part(own, values) for part, own in self.parts.items()})

    def _part(self, criteria: Mapping[str, int], values: Values) -> Floats:
        best = np.full(len(values["icu_hours"]), np.nan)
        for text, points in criteria.items():
            conditions = _conditions(text)
            if all(name in values for name, *_ in conditions):
                holds = known = np.ones(1, bool)
                for name, sign, limit in conditions:
                    own = self._judged(name, values[name])
                    known = known & pd.notna(own)
                    holds = holds & _SIGNS[sign](own, own.dtype.type(limit))
                scored = np.where(known, holds * points, np.nan)
                best = np.fmax(best, np.fmax.reduce(scored, axis=1))
        return best

    def _judged(self, name: str, series_NT: NDArray[Any]) -> NDArray[Any]:
        if series_NT.dtype == object:
            return series_NT
        own = series_NT[:, -self.worst_of :] if self.worst_of else _held(series_NT)[:, -1:]
        # Rounding also keeps a value that went through a 32-bit float on its side of a limit.
        own = own.round(5)
        if name in self.decimals:
            step = 10 ** self.decimals[name]
            own = np.floor(own * step + 0.501) / step
        return own


_TABLE = yaml.load(Path(__file__).with_name("scores.yaml").read_bytes(), yaml.CSafeLoader)
SCORES = {name: Score.model_validate(score) for name, score in _TABLE.items()}


def with_derived(values: Values) -> Values:
    """Add the quantities that are no channels, where `values` allow."""
    found = dict(values)
    unknown_N1 = np.full((len(values["icu_hours"]), 1), np.nan)
    oxygen, fio2, ventilated = (
        _held(values.get(name, unknown_N1), _SETTING_HOLDS).round(5) for name in _READS["on_oxygen"]
    )
    found["ventilated"] = ventilated
    if _derivable("pf_ratio", values):
        # No FiO2 is below that of air, so assuming it never adds a point too many.
        found["pf_ratio"] = (values["pao2"] / np.nan_to_num(fio2, nan=_ROOM_AIR)).round(3)
    if "urine" in values:
        day = values["urine"][:, -_DAY:]
        whole = (values["icu_hours"] >= _DAY) & (day.shape[1] == _DAY)
        charted = ~np.isnan(day).all(axis=1, keepdims=True)
        found["daily_urine"] = np.where(whole & charted, np.nansum(day, 1, keepdims=True), np.nan)
    implied = np.sign(np.fmax(fio2[:, -1:] - _ROOM_AIR, ventilated[:, -1:]))
    found["on_oxygen"] = np.where(np.isnan(oxygen[:, -1:]), implied, oxygen[:, -1:])
    return found


def _conditions(criterion: str) -> list[list[str]]:
    """Each as its name, sign and limit."""
    return [condition.split(" ", 2) for condition in criterion.split(" and ")]


def _derivable(name: str, known: Collection[str]) -> bool:
    enough = any if name == "on_oxygen" else all
    return enough(read in known for read in _READS.get(name, [name]))


def _held(series_NT: Floats, hours: float = np.inf) -> Floats:
    """Each value carried forward for at most that many hours."""
    hour = np.arange(series_NT.shape[1])
    source = np.maximum.accumulate(np.where(np.isnan(series_NT), 0, hour), axis=1)
    return np.where(hour - source <= hours, np.take_along_axis(series_NT, source, axis=1), np.nan)
