"""What every source hands to the writer."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rra_ray.data.manifest import FlowStep, SplitNote
from rra_ray.data.schema import Channel, StaticFeature

STAYS_PER_PART = 25_000
RESERVED_COLUMNS = ("stay_id", "patient_id", "label", "split", "outcome", "codes", "fold_group")


@dataclass(frozen=True)
class Part:
    stays: pd.DataFrame
    """stay_id, patient_id, label, outcome, static features, subgroups and perhaps codes."""
    grid_CNT: NDArray[np.float32]
    """Channels by stays by hours, NaN where nothing was measured."""


@dataclass(frozen=True)
class Draft:
    source: str
    label: str
    recipe: dict[str, Any]
    hours: int
    static: tuple[StaticFeature, ...]
    channels: tuple[Channel, ...]
    flow: tuple[FlowStep, ...]
    parts: Iterable[Part]
    """In order of stay_id, and made one at a time so that memory stays bounded."""
    states: Collection[str] = ()
    """The channels that are treatments."""
    subgroups: tuple[str, ...] = ()
    scores: Mapping[str, str] = field(default_factory=dict)
    implausible: Mapping[str, int] = field(default_factory=dict)
    notes: Sequence[str] = ()
    """Read once the parts have been made, which may add to them."""
    split: SplitNote | None = None
    """Unless it is by patient, the stays bring their `split`, and perhaps their `fold_group`."""
    cohort: str | None = None
    simulated: bool = False
