"""The clinical variables that rra-ray knows: their units, normal values and plausible ranges."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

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

    @property
    def channel(self) -> Channel:
        levels = range(int(self.low), int(self.high) + 1) if self.discrete else ()
        return Channel(name=self.name, unit=self.unit, normal=self.normal, levels=tuple(levels))


def _between(name: str, unit: str, normal: float, low: float, high: float) -> Variable:
    """A variable whose bounds are themselves implausible, as a pressure of 0 is."""
    return Variable(name, unit, normal, np.nextafter(low, high), np.nextafter(high, low))


_RRA = (
    _between("diastolic_bp", "mmHg", 59, 0, 300),
    Variable("glucose", "mg/dL", 128, 10, 2000),
    _between("heart_rate", "/min", 86, 0, 300),
    _between("mean_bp", "mmHg", 77, 0, 300),
    Variable("oxygen_saturation", "%", 98, np.nextafter(0, 1), 100),
    _between("respiratory_rate", "/min", 19, 0, 70),
    _between("systolic_bp", "mmHg", 118, 0, 400),
    Variable("temperature", "°C", 36.6, 26, 45),
    Variable("gcs_eye", "", 4, 1, 4, discrete=True),
    Variable("gcs_motor", "", 6, 1, 6, discrete=True),
    Variable("gcs_verbal", "", 5, 1, 5, discrete=True),
    Variable("gcs_total", "", 15, 3, 15, discrete=True),
)
_LIN = (
    Variable("capillary_refill", "", 0, 0, 1, discrete=True),
    Variable("fio2", "fraction", 0.21, 0.21, 1),
    Variable("height", "cm", 170, 120, 230),
    Variable("weight", "kg", 81, 20, 300),
    Variable("ph", "", 7.4, 6.3, 8.4),
)
_OTHERS = (
    Variable("albumin", "g/dL", 4, 0.5, 10),
    Variable("alp", "IU/L", 80, 1, 10_000),
    Variable("alt", "IU/L", 25, 1, 50_000),
    Variable("ast", "IU/L", 25, 1, 50_000),
    Variable("bicarbonate", "mmol/L", 24, 2, 70),
    Variable("bilirubin", "mg/dL", 0.7, 0, 100),
    Variable("bun", "mg/dL", 15, 0, 300),
    Variable("cholesterol", "mg/dL", 170, 10, 1500),
    Variable("creatinine", "mg/dL", 1, 0.05, 40),
    Variable("hematocrit", "%", 40, 5, 80),
    Variable("lactate", "mmol/L", 1, 0, 50),
    Variable("magnesium", "mg/dL", 2, 0.1, 30),
    Variable("paco2", "mmHg", 40, 5, 250),
    Variable("pao2", "mmHg", 95, 10, 800),
    Variable("platelets", "/nL", 250, 1, 3000),
    Variable("potassium", "mmol/L", 4.1, 1, 15),
    Variable("sodium", "mmol/L", 140, 80, 200),
    Variable("troponin_i", "µg/L", 0.01, 0, 1000),
    Variable("troponin_t", "µg/L", 0.01, 0, 100),
    Variable("urine", "mL", 80, 0, 12_000),
    Variable("ventilated", "", 0, 0, 1, discrete=True),
    Variable("wbc", "/nL", 8, 0, 1000),
)

VARIABLES = {variable.name: variable for variable in _RRA + _LIN + _OTHERS}
CHANNEL_SETS = {
    "rra": tuple(variable.name for variable in _RRA),
    "lin2019": tuple(variable.name for variable in _RRA + _LIN),
}
GCS_PARTS = ("gcs_eye", "gcs_motor", "gcs_verbal")


def choose_channels(choice: Sequence[str], mapped: Collection[str]) -> list[str]:
    """Expand names of sets and channels into those channels that a source maps."""
    sets = {name: [c for c in members if c in mapped] for name, members in CHANNEL_SETS.items()}
    sets["all"] = [c for c in VARIABLES if c in mapped] + [c for c in mapped if c not in VARIABLES]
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
    if variable.name == "temperature":
        return np.where(values >= 79, (values - 32) / 1.8, values)
    if variable.name == "fio2":
        return np.where(values > 1, values / 100, values)
    if variable.name == "oxygen_saturation":
        return np.where(values <= 1, values * 100, values)
    return values


def is_plausible(variable: Variable, values: Floats) -> NDArray[np.bool_]:
    # Rounding keeps a bound that went through a 32-bit float, such as an FiO2 of 0.21.
    values = values.round(5)
    in_range = (values >= variable.low) & (values <= variable.high)
    return in_range & (values == values.round()) if variable.discrete else in_range
