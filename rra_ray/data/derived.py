"""The columns of `--static` and `--scores`: which of them a source gives, and their values."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rra_ray.config.cohort import Cohort
from rra_ray.config.words import joined
from rra_ray.data.channels import VARIABLES, Variable
from rra_ray.data.database import Recorder
from rra_ray.data.events import EventTable
from rra_ray.data.grid import HourlyGrid, Window
from rra_ray.data.history import AT_DISCHARGE, COMORBIDITIES, FEATURE_SETS, FEATURES
from rra_ray.data.request import Request
from rra_ray.data.schema import StaticFeature
from rra_ray.data.scores import DOSES, SCORES, Values
from rra_ray.data.states import UNKNOWN_DOSE
from rra_ray.errors import UserError, nearest

_LEAST_DOSE = 0.001


class Derived:
    """Made before the readings are scanned, so that a wrong name costs no time."""

    def __init__(
        self,
        choice: Cohort | Request,
        window: Window,
        recorders: Mapping[str, Recorder],
        variables: Mapping[str, Variable],
        own: Mapping[str, StaticFeature | None],
    ) -> None:
        """`own` are the dataset's other columns, each with its feature if models see it."""
        self._window, self._recorders = window, dict(recorders)
        self.notes: list[str] = []
        for name in () if window.from_discharge else AT_DISCHARGE:
            self._recorders.pop(name, None)
        features = self._choose(choice.static or (), own)
        scores = choice.scores or ()
        for name in set(scores) - set(SCORES):
            raise UserError(f"There is no clinical score {name!r}. {nearest(name, SCORES)}")
        asked = [name for name in SCORES if name in (*features, *scores)]
        self.notes += [
            f"Your own {name} takes the place of the built-in one"
            + ("." if own[name] else ", and is neither a static feature nor a baseline.")
            for name in dict.fromkeys([*features, *asked])
            if name in own
        ]
        self._features = [name for name in features if name in FEATURES and name not in own]
        self.static = tuple(
            FEATURES.get(name, StaticFeature(name=name)) for name in features if name not in own
        )
        self._scores = {name: SCORES[name] for name in asked if name not in own}
        self._reads = list(dict.fromkeys(r for s in self._scores.values() for r in s.reads()))
        # A user's channel of a built-in name may well be in another unit.
        self.hidden = [
            variables[name]
            for name in self._reads
            if name in variables and name in VARIABLES
            if variables[name].unit == VARIABLES[name].unit
        ]
        known = {*self._recorders, *(variable.name for variable in self.hidden)}
        self.scores = {name: _method(name, known) for name in self._scores} | {
            name: f"{SCORES[name].title} was supplied with the data."
            for name in asked
            if own.get(name) == StaticFeature(name=name)
        }

    def _choose(self, choice: Sequence[str], own: Mapping[str, StaticFeature | None]) -> list[str]:
        """A set gives those that can be known; a feature that is named alone must be."""
        possible = {*self._recorders, *SCORES, *own}
        chosen: set[str] = set()
        for name in choice:
            if name not in (names := [*FEATURE_SETS, *FEATURES, *SCORES]) and not own.get(name):
                raise UserError(f"There is no static feature {name!r}. {nearest(name, names)}")
            members = FEATURE_SETS.get(name, (name,))
            if possible.isdisjoint(members):
                early = name in AT_DISCHARGE and not self._window.from_discharge
                who = "A window of the first hours" if early else "This source"
                raise UserError(f"{who} cannot know {name}; leave it out of the static features.")
            chosen.update(members)
        if absent := [name for name in FEATURES if name in chosen - possible]:
            absent = list(
                dict.fromkeys("comorbidities" if n in COMORBIDITIES else n for n in absent)
            )
            self.notes.append(f"Cannot be known here, and left out: {', '.join(absent)}.")
        return [name for name in [*FEATURES, *SCORES] if name in chosen & possible]

    def history(self, stays: pd.DataFrame) -> pd.DataFrame:
        """What features and scores need, of all `stays`: in time order, with their `window_end`."""
        names = ["icu_hours", *self._features, *self._reads]
        found = pd.DataFrame(index=stays.index)
        for name in filter(self._recorders.__contains__, names):
            if name not in found:
                try:
                    values = self._recorders[name](stays)
                except UserError as error:
                    raise UserError(f"{error} It is needed for {name}.") from None
                found = found.join(values.rename(name) if values.ndim == 1 else values)
        kinds = {name: "str" if FEATURES[name].categories else float for name in found}
        return found.astype(kinds).set_axis(stays["stay_id"])

    def added_to(
        self,
        stays: pd.DataFrame,
        history: pd.DataFrame,
        grid: HourlyGrid,
        tables: Sequence[EventTable] = (),
    ) -> pd.DataFrame:
        """The cohort's `stays`, numbered as in the filled `grid`, with the new columns."""
        history = history.loc[stays["stay_id"]].set_axis(stays.index)
        columns: dict[str, Any] = {name: history[name] for name in self._features}
        points: dict[str, list[pd.DataFrame]] = {name: [] for name in self._scores}
        for values in self._values(history, grid, tables) if points else ():
            for name, score in self._scores.items():
                points[name].append(score.points(values))
        for name, groups in points.items():
            parts = pd.concat(groups, ignore_index=True)
            columns[name] = parts.sum(axis="columns")
            shares = [f"{part} {share:.1%}" for part, share in parts.isna().mean().items() if share]
            self.notes.append(
                f"{self.scores[name]} Stays without a part: {', '.join(shares) or 'none'}."
            )
        return stays.assign(**columns)

    def _values(
        self, history: pd.DataFrame, grid: HourlyGrid, tables: Sequence[EventTable]
    ) -> Iterator[Values]:
        vague = {item.channel for t in tables for item in t.items if item.means == UNKNOWN_DOSE}
        hours, first = self._window.hours, 0
        for grid_CNT in grid.groups(len(history)):
            own = history.iloc[first : first + grid_CNT.shape[1]]
            first += len(own)
            values = {str(name): own[[name]].to_numpy() for name in own}
            # A stay may end before its first hours do, and must end in the last column.
            unused = hours - np.ceil(values["icu_hours"]).clip(1, hours).astype(int)
            hour = np.arange(hours) - unused * (not self._window.from_discharge)
            for variable in self.hidden:
                series_NT = grid_CNT[grid.positions[variable.name]].astype(float)
                if variable.name in vague:
                    # Where infusions are recorded at all, only an unknown dose leaves a gap.
                    doses = [grid.positions[name] for name in DOSES if name in vague]
                    recorded = ~np.isnan(grid_CNT[doses]).all(axis=0)
                    series_NT[recorded & np.isnan(series_NT)] = _LEAST_DOSE
                shifted = np.take_along_axis(series_NT, hour.clip(0), axis=1)
                values[variable.name] = np.where(hour >= 0, shifted, np.nan)
            yield values


def _method(name: str, known: Collection[str]) -> str:
    score = SCORES[name]
    if lacking := score.lacking(known):
        units = {name: f" in {v.unit}" for name, v in VARIABLES.items() if v.unit}
        needs = "; ".join(
            f"{part} ({', '.join(name + units.get(name, '') for name in names)})"
            for part, names in lacking.items()
        )
        raise UserError(f"{name} cannot be computed, since this source has nothing for: {needs}.")
    absent = joined([name for name in score.reads() if name not in known])
    return (
        f"{score.title} was computed from {score.method}"
        + f", without {absent}, which the source lacks" * bool(absent)
        + "; a part without a value scored 0."
    )
