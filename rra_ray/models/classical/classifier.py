"""What every classical model offers."""

from dataclasses import dataclass
from typing import Protocol, Self

from rra_ray.config.model import ModelSettings
from rra_ray.data.features import Array


@dataclass(frozen=True)
class Sample:
    """The stays that a model is fitted to."""

    summaries: Array
    labels: Array
    weights: Array | None = None
    """Equal weights are left out, since fitting is faster without any."""
    threads: int = 1
    """How many a `thread_safe` classifier may use, if its result does not depend on that."""


class Classifier(Protocol):
    """A dataclass whose fields are plain arrays. They are its stored form, as a library's own
    objects would not load in the library's next release."""

    @classmethod
    def fit(cls, settings: ModelSettings, sample: Sample, seed: int) -> Self: ...

    def logits(self, summaries: Array) -> Array: ...
