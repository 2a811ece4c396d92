"""Converting the units that hospitals chart in to each channel's own."""

import re
from math import inf

from rra_ray.data.channels import VARIABLES, Variable

Conversion = tuple[float, float]
"""A scale, and an offset added after it."""

SAME: Conversion = (1, 0)
FAHRENHEIT: Conversion = (1 / 1.8, -32 / 1.8)
INCHES: Conversion = (2.54, 0)
POUNDS: Conversion = (0.453592, 0)

_BY_UNIT: dict[str, dict[str, Conversion]] = {
    "°C": dict.fromkeys(["c", "degc", "cel", "celsius"], SAME)
    | dict.fromkeys(["f", "degf", "fahrenheit"], FAHRENHEIT)
    | {"k": (1, -273.15)},
    "/min": dict.fromkeys(["bpm", "1/min", "beats/min", "breaths/min", "insp/min"], SAME),
    "mmHg": {"kpa": (7.50062, 0)},
    "%": {"percent": SAME, "fraction": (100, 0)},
    "fraction": dict.fromkeys(["%", "percent"], (0.01, 0)),
    "cm": {"m": (100, 0)} | dict.fromkeys(["in", "inch", "inches"], INCHES),
    "kg": {"g": (0.001, 0)} | dict.fromkeys(["lb", "lbs"], POUNDS),
    "g/dL": {"g/l": (0.1, 0)},
    "mL": {"l": (1000, 0)},
    "µg/L": {"ng/ml": SAME, "ng/l": (0.001, 0)},
    "IU/L": {"u/l": SAME},
    "/nL": dict.fromkeys(["10^9/l", "k/ul"], SAME),
    "": dict.fromkeys(["points", "score", "units"], SAME),
}
_BY_CHANNEL: dict[str, dict[str, Conversion]] = {
    "glucose": {"mmol/l": (18.016, 0)},
    "creatinine": {"umol/l": (1 / 88.42, 0)},
    "bilirubin": {"umol/l": (1 / 17.1, 0)},
    "lactate": {"mg/dl": (1 / 9.008, 0)},
    "magnesium": {"mmol/l": (2.431, 0), "meq/l": (1.215, 0)},
    **{name: {"meq/l": SAME} for name in ("bicarbonate", "potassium", "sodium")},
}

WITHIN_ANY_STAY = {
    "systolic_bp": (35, inf),
    "mean_bp": (22, inf),
    "diastolic_bp": (15, inf),
    "pao2": (25, inf),
    "paco2": (12, inf),
}
USUAL = WITHIN_ANY_STAY | {
    "bilirubin": (0, 5),
    "creatinine": (0, 15),
    "glucose": (35, inf),
    "lactate": (0, 8),
    "magnesium": (1.2, inf),
    "troponin_i": (0, 8),
    "troponin_t": (0, 5),
    "urine": (5, inf),
    "weight": (0, 130),
}
"""Where most of an ICU's readings lie, for the channels whose other units are plausible too."""


def unit_key(unit: str) -> str:
    return re.sub(r"[\s°.\[\]]", "", unit.casefold().replace("\u03bc", "u"))


def conversions(variable: Variable) -> dict[str, Conversion]:
    """From each unit known for `variable`, by its `unit_key`."""
    known = _BY_UNIT.get(variable.unit, {})
    # A user's own channel of the same name may be in any unit.
    if variable is VARIABLES.get(variable.name):
        known = known | _BY_CHANNEL.get(variable.name, {})
    return known | {unit_key(variable.unit): SAME}
