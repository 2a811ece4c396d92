"""Made-up stays with a planted signal, to tell a working model from a broken one.

Every stay draws independent standard normal traits. Its label is 1 when their weighted sum, plus
noise, lies in the top 11% of that sum's distribution.
"""

from statistics import NormalDist
from typing import IO

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rra_ray.data.channels import CHANNEL_SETS, GCS_PARTS, VARIABLES, Floats, choose_channels
from rra_ray.data.demographics import AGE, ETHNICITY, INSURANCE, MAX_AGE, SEX
from rra_ray.data.draft import STAYS_PER_PART, Draft, Part
from rra_ray.data.manifest import FlowStep
from rra_ray.data.request import Request

POSITIVE_RATE = 0.11
LEVEL_WEIGHTS = {"heart_rate": 1.2, "systolic_bp": -0.7, "gcs_verbal": -0.45}
TREND_WEIGHTS = {"respiratory_rate": 0.7}
INTERACTION_WEIGHTS = {"glucose": 0.5, "temperature": 0.4}
"""Glucose counts upwards over 65 and downwards below; temperature likewise in women and men."""
AGE_WEIGHT, CODE_WEIGHT, NOISE_WEIGHT = 0.3, 0.35, 0.7

SIGNAL_CHANNELS = (*LEVEL_WEIGHTS, *TREND_WEIGHTS, *INTERACTION_WEIGHTS, "gcs_total")
"""gcs_total includes gcs_verbal. Every other channel is independent of the label."""
SIGNAL_CODE = "SIM:RISK"

_CHANNELS = CHANNEL_SETS["rra"]
# Each channel's mean, its spread between stays, and the share of hours with a reading.
_SHAPES = {
    "diastolic_bp": (62, 8, 0.9),
    "glucose": (140, 22, 0.3),
    "heart_rate": (86, 12, 0.92),
    "mean_bp": (80, 9, 0.9),
    "oxygen_saturation": (96, 1.5, 0.9),
    "respiratory_rate": (20, 2.5, 0.9),
    "systolic_bp": (122, 14, 0.9),
    "temperature": (36.9, 0.5, 0.35),
    "gcs_eye": (3.3, 0.7, 0.3),
    "gcs_motor": (5.2, 0.8, 0.3),
    "gcs_verbal": (3.6, 1.1, 0.3),
}


def read_simulated(request: Request, scratch: IO[bytes]) -> Draft:
    stays, seed, hours = request.stays or 2000, request.seed or 0, request.hours or 48
    names = choose_channels(request.channels or ["rra"], _CHANNELS)
    rows = [_CHANNELS.index(name) for name in names]
    parts = (
        simulate(first, min(STAYS_PER_PART, stays - first), hours, seed)
        for first in range(0, stays, STAYS_PER_PART)
    )
    return Draft(
        source="simulated",
        simulated=True,
        label="simulated return or death",
        recipe={"stays": stays, "seed": seed, "hours": hours},
        hours=hours,
        static=(AGE, SEX, INSURANCE, ETHNICITY),
        channels=tuple(VARIABLES[name].channel for name in names),
        subgroups=("unit",),
        flow=(FlowStep(rule="Simulated stays", stays=stays),),
        parts=(Part(part.stays, part.grid_CNT[rows]) for part in parts),
    )


def simulate(first: int, count: int, hours: int, seed: int) -> Part:
    """The stays numbered from `first`; `oracle` is the part of their score that is not noise.

    It is the sum of the columns `cause_NAME`. No dataset holds any of these.
    """
    rng = np.random.default_rng([seed, first])
    patient = np.cumsum(rng.random(count) < 0.85)
    age_trait = rng.standard_normal(count + 1)[patient]
    stays = pd.DataFrame(
        {
            "stay_id": [f"sim{seed}-{number:08d}" for number in range(first, first + count)],
            "patient_id": [f"sim{seed}-p{first + number:08d}" for number in patient - patient[0]],
            "age": np.clip(65 + 14 * age_trait, 18, MAX_AGE).round(1),
            **{
                feature.name: rng.choice(feature.categories, count + 1, p=shares)[patient]
                for feature, shares in (
                    (SEX, (0.5, 0.5)),
                    (INSURANCE, (0.03, 0.09, 0.53, 0.02, 0.31, 0.02)),
                    (ETHNICITY, (0.04, 0.1, 0.05, 0.04, 0.09, 0.68)),
                )
            },
            "unit": rng.choice(["cardiac", "medical", "surgical"], count),
        }
    )
    level = {name: rng.standard_normal(count) for name in _SHAPES}
    trend = {name: rng.standard_normal(count) for name in _SHAPES}
    code_trait = rng.standard_normal(count)
    direction = {"glucose": np.sign(age_trait), "temperature": np.where(stays.sex == "F", 1, -1)}
    terms = {
        **{name: (weight, level[name]) for name, weight in LEVEL_WEIGHTS.items()},
        **{name: (weight, trend[name]) for name, weight in TREND_WEIGHTS.items()},
        **{name: (own, level[name] * direction[name]) for name, own in INTERACTION_WEIGHTS.items()},
        "age": (AGE_WEIGHT, age_trait),
        "code": (CODE_WEIGHT, code_trait),
    }
    stays = stays.assign(**{f"cause_{name}": own * trait for name, (own, trait) in terms.items()})
    weights, traits = (np.array(column) for column in zip(*terms.values(), strict=True))
    cut = NormalDist(0, float(np.linalg.norm([*weights, NOISE_WEIGHT]))).inv_cdf(1 - POSITIVE_RATE)
    stays["oracle"] = weights @ traits
    positive = stays["oracle"] + NOISE_WEIGHT * rng.standard_normal(count) > cut
    stays["label"] = positive.astype(np.int8)
    stays["outcome"] = pd.Series(rng.choice(["return", "death"], count, p=(0.6, 0.4)))[positive]
    stays["codes"] = pd.Series(_codes(rng, code_trait))
    return Part(stays, _readings(rng, level, trend, hours))


def _codes(rng: np.random.Generator, code_trait: Floats) -> list[list[str]]:
    names = np.array([*(f"SIM:{number:02d}" for number in range(30)), SIGNAL_CODE], object)
    present = np.column_stack([rng.random((len(code_trait), 30)) < 0.12, code_trait > 0.7])
    return [names[row].tolist() for row in present]


def _readings(
    rng: np.random.Generator, level: dict[str, Floats], trend: dict[str, Floats], hours: int
) -> NDArray[np.float32]:
    count = len(level["heart_rate"])
    ramp_T = np.linspace(-1, 1, hours) if hours > 1 else np.ones(1)
    # Some stays are shorter than the window, so their first hours are empty.
    admitted_NT = np.arange(hours) >= rng.uniform(-0.5, 0.5, (count, 1)) * hours
    neurology_NT = rng.random((count, hours), np.float32)
    grid_CNT = np.empty((len(_CHANNELS), count, hours), np.float32)
    for name, (mean, spread, share) in _SHAPES.items():
        variable = VARIABLES[name]
        slope = 1.5 if name in TREND_WEIGHTS else 0.3
        course_NT = level[name][:, None] + slope * trend[name][:, None] * ramp_T
        values_NT = mean + spread * (course_NT + 0.4 * rng.standard_normal((count, hours), "f"))
        values_NT = values_NT.clip(max(variable.low, 1), variable.high - 0.1)
        draw_NT = neurology_NT if name in GCS_PARTS else rng.random((count, hours), np.float32)
        grid_CNT[_CHANNELS.index(name)] = np.where(
            admitted_NT & (draw_NT < share), values_NT.round(int(name == "temperature")), np.nan
        )
    parts = [_CHANNELS.index(name) for name in GCS_PARTS]
    grid_CNT[_CHANNELS.index("gcs_total")] = grid_CNT[parts].sum(axis=0)
    return grid_CNT
