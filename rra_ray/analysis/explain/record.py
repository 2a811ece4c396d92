"""`explanation.json`: what `explain` found, with no stay-level data. Reading it needs no torch."""

from pydantic import BaseModel, ConfigDict

from rra_ray.shown import Shown
from rra_ray.stats.intervals import Interval
from rra_ray.study.records import read_record
from rra_ray.study.study import Study

Curve = tuple[list[float], list[float]]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="constants", defer_build=True)


class AttentionMap(_Record):
    """Mean weights over positive stays: on the static vector, then on each channel."""

    channels: list[str]
    heads: list[list[float]]
    """Of the first fold's model, since the heads of different fits do not correspond."""
    overall: list[float]
    """Over all heads of all folds."""

    @property
    def uniform(self) -> float:
        return 1 / len(self.overall)

    @property
    def channel_mean(self) -> float:
        return sum(self.overall[1:]) / len(self.channels)


class Reliance(_Record):
    variant: str
    stays: int
    permutation: dict[str, Interval]
    """The AUC lost when an input comes from another stay, largest first."""
    ablation: dict[str, float]
    """The share of predictions that change when a channel takes its normal value."""
    attention: AttentionMap | None


class Fluctuation(_Record):
    channel: str
    unit: str
    means: tuple[float, float]
    distance: float
    p_value: float
    """Corrected for the number of channels."""
    curves: tuple[Curve, Curve]


class Oscillation(_Record):
    counts: dict[str, int]
    """Positive stays by who flags them; small groups are pooled."""
    groups: tuple[str, str]
    channels: list[Fluctuation]
    """Empty if a group is too small."""


class Explanation(Shown, _Record):
    label_name: str
    selection: str
    models: list[Reliance]
    oscillation: Oscillation | None
    """None unless it was asked for."""


def read_explanation(study: Study) -> Explanation | None:
    file = study.files.explanation
    return read_record(Explanation, file) if file.exists() else None
