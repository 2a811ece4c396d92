"""The clinical variables of concepts.yaml: their units, normal values and plausible ranges."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml
from numpy.typing import ArrayLike, NDArray

from rra_ray.config.concept import BuiltInConcept, Concept, OtherUnit
from rra_ray.data.schema import Channel
from rra_ray.errors import UserError, nearest

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Variable:
    name: str
    unit: str
    normal: float
    low: float
    high: float
    discrete: bool = False
    """Takes the whole numbers from `low` to `high`."""
    hourly: str = "mean"
    """Or the `sum` of an hour's readings, or a `state` that lasts from one reading to the next."""
    other_unit: OtherUnit | None = None
    unless: str | None = None
    """A channel whose 1 voids this one's readings at the same instant."""

    @property
    def channel(self) -> Channel:
        levels = range(int(self.low), int(self.high) + 1) if self.discrete else ()
        summed = self.hourly == "sum"
        return Channel(
            name=self.name, unit=self.unit, normal=self.normal, levels=tuple(levels), summed=summed
        )


def as_variable(name: str, concept: Concept) -> Variable:
    low, high, other_unit, unless = concept.low, concept.high, None, None
    if isinstance(concept, BuiltInConcept):
        # Not the very next number: that after 0 is a denormal, which torch can have read as 0.
        low += np.spacing(max(abs(low), 1)) if low in concept.excluding else 0
        high -= np.spacing(max(abs(high), 1)) if high in concept.excluding else 0
        other_unit, unless = concept.other_unit, concept.unless
    numbers = concept.normal, low, high
    return Variable(
        name, concept.unit, *numbers, concept.discrete, concept.hourly, other_unit, unless
    )


_TABLE = yaml.load(Path(__file__).with_name("concepts.yaml").read_bytes(), yaml.CSafeLoader)
CONCEPTS = {name: BuiltInConcept.model_validate(concept) for name, concept in _TABLE.items()}
VARIABLES = {name: as_variable(name, concept) for name, concept in CONCEPTS.items()}
CHANNEL_SETS = {
    group: tuple(name for name, concept in CONCEPTS.items() if group in concept.sets)
    for group in ("rra", "lin2019", "labs", "treatments")
}
RESERVED_CHANNELS = CHANNEL_SETS["lin2019"]
"""Any other name may be a user's own, so that a new built-in channel breaks nobody's files."""
GCS_PARTS = ("gcs_eye", "gcs_motor", "gcs_verbal")


def choose_channels(choice: Sequence[str], mapped: Collection[str]) -> list[str]:
    """Expand names of sets and channels into those channels that a source maps."""
    sets = {name: [c for c in members if c in mapped] for name, members in CHANNEL_SETS.items()}
    marks = {variable.unless for variable in VARIABLES.values()}
    ordered = dict.fromkeys([*VARIABLES, *mapped])
    sets["all"] = [name for name in ordered if name in mapped and name not in marks]
    sets |= {name: [name] for name in mapped}
    for name in choice:
        if name not in sets:
            raise UserError(f"This source has no channel or set {name!r}. {nearest(name, sets)}")
    chosen = list(dict.fromkeys(channel for name in choice for channel in sets[name]))
    if not chosen:
        raise UserError(f"This source maps no channel of {list(choice)}; try `--channels all`.")
    return chosen


def to_clinical_units(variable: Variable, values: Floats) -> Floats:
    """Convert the readings whose size alone tells their unit, since unit columns mislead."""
    if not (other := variable.other_unit):
        return values
    in_other = (values > other.above) & (values <= other.up_to)
    return np.where(in_other, (values - other.zero) / other.per, values)


def is_plausible(
    values: Floats, low: ArrayLike, high: ArrayLike, discrete: ArrayLike = False
) -> NDArray[np.bool_]:
    # Rounding keeps a bound that went through a 32-bit float, such as an FiO2 of 0.21.
    values = values.round(5)
    fraction = np.logical_and(discrete, values != values.round())
    return np.asarray(np.greater_equal(values, low) & np.less_equal(values, high) & ~fraction)
