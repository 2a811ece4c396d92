"""A model's risks when one input at a time comes from elsewhere, for `explain` and for reasons.

Every model prepares each input apart from the others before it mixes them: it summarises, scales
or encodes it. That is most of its work, and here it is done once, not again for every swap.
"""

from typing import Protocol

from rra_ray.analysis.explain.swaps.classical import ClassicalSwaps
from rra_ray.analysis.explain.swaps.network import NetworkSwaps, TandemSwaps
from rra_ray.analysis.explain.swaps.smtaformer import SMTAFormerSwaps
from rra_ray.config.train import TrialSettings
from rra_ray.data.features import Array, Features
from rra_ray.data.schema import Schema
from rra_ray.training.classical import ClassicalPredictor
from rra_ray.training.learner import Predictor
from rra_ray.training.network import NetworkPredictor

_SHORTCUTS = {"smtaformer": SMTAFormerSwaps, "tandem": TandemSwaps}


class Swaps(Protocol):
    """One model and a few stays. Inputs are numbered with channels first, then static features."""

    def intact(self) -> Array: ...

    def swapped(self, donors: Features[Array], inputs: int) -> Array:
        """A row of risks for each of the first `inputs`. There is a donor a stay, or just one."""

    def with_codes(self, codes_BK: Array) -> Array: ...


def prepare_swaps(
    predictor: Predictor, settings: TrialSettings, features: Features[Array]
) -> Swaps:
    if isinstance(predictor, ClassicalPredictor):
        return ClassicalSwaps(predictor, features)
    assert isinstance(predictor, NetworkPredictor)
    # A user's part may mix the channels anywhere.
    shortcut = None if settings.model.import_paths else _SHORTCUTS.get(settings.model.kind)
    return (shortcut or NetworkSwaps)(predictor.model, features)


def input_names(columns: Schema) -> list[str]:
    return [own.name for own in columns.channels] + [own.name for own in columns.static]


def pieces(stays: int, settings: TrialSettings) -> list[slice]:
    """As many stays as are best swapped together."""
    size = 1024 if settings.model.classical else 128
    return [slice(start, start + size) for start in range(0, stays, size)]
