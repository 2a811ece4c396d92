"""Which stays a report may count. All its tables answer to one audit, so none undoes another."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from rra_ray.analysis.attributes import flags, groupings, outcome_kinds
from rra_ray.data.features import Array
from rra_ray.data.manifest import FlowStep, Manifest
from rra_ray.reporting.hospitals import hospital_groups
from rra_ray.stats.evidence import Stays
from rra_ray.stats.small_cells import MIN_CELL, Audit, is_small, pooled_flow, pooled_groups

POOLING = (
    f"Groups are joined or left out so that no count, nor any difference of counts, shows fewer "
    f"than {MIN_CELL} positive or negative stays."
)
# Unrelated hospitals may number their stays alike.
_IDENTITY = ("stay_id", "patient_id", "sex", "age")


@dataclass
class Counts:
    """The groups of one scored set that may be printed, as rows of its stays."""

    stays: Stays
    audit: Audit
    numbers: Array
    """Of its stays in the audit."""
    groups: dict[str, dict[str, Array]] = field(default_factory=dict)
    """By attribute, then by name. An attribute that may not be shown has none."""
    kinds: dict[str, Array] = field(default_factory=dict)
    """The positive stays by kind of outcome."""

    def admit(self, rows: Array) -> bool:
        """Whether these stays may be counted by class. If so, they are taken as printed."""
        labels = self.stays.labels[rows]
        return self.audit.admit(*(self.numbers[rows[labels == label]] for label in (0, 1)))


def audited_counts(
    sets: Mapping[str, Stays], by_hospital: bool = False, external: Collection[str] = ()
) -> dict[str, Counts]:
    """Earlier sets have priority. One whose very size would single out stays is left out."""
    numbers = _number_stays(sets, external)
    audit, counts = Audit(int(numbers.max()) + 1), {}
    for name, stays in sets.items():
        own = Counts(stays, audit, np.asarray(numbers[name]))
        if not is_small(stays.labels):
            admitted = own.admit(stays.rows)
        else:
            admitted = len(stays) < MIN_CELL or audit.admit(own.numbers)
        if admitted:
            counts[name] = own
    for own in counts.values():
        _choose_groups(own, by_hospital)
    return counts


def audited_flow(manifest: Manifest, development: int) -> list[FlowStep]:
    """The last step holds the development stays, and the test stays if they are enough to tell."""
    steps, labelled = list(manifest.flow), manifest.stays - manifest.unlabelled
    if manifest.unlabelled:
        steps.append(FlowStep(rule="With a label", stays=labelled))
    if 0 < labelled - development < MIN_CELL:
        steps.append(FlowStep(rule="Not held out for testing", stays=development))
    return pooled_flow(steps)


def _choose_groups(counts: Counts, by_hospital: bool) -> None:
    """What is asked first is refused least: sex, the kinds of outcome, age, then coarse to fine.

    Under a split by hospital, the hospitals come before all of them. Flags, being many, come last.
    """
    frame, labels = counts.stays.frame, counts.stays.labels
    attributes, positive = groupings(frame), np.flatnonzero(labels)
    counts.groups = {name: {} for name in attributes}
    if is_small(labels):
        return

    def split(*names: str) -> None:
        for name in names:
            counts.groups[name] = pooled_groups(attributes.pop(name), counts.admit, labels)

    if by_hospital and "hospital" in attributes:
        counts.groups["hospital"] = hospital_groups(
            attributes.pop("hospital"), counts.admit, labels
        )
    split(*attributes.keys() & {"sex"})
    kinds = outcome_kinds(frame.iloc[positive])
    found = pooled_groups(kinds, lambda rows: counts.admit(positive[rows]))
    counts.kinds = {kind: positive[rows] for kind, rows in found.items()}
    last = flags(frame)
    others = [name for name in attributes if name not in last]
    split(*sorted(others, key=lambda name: (name != "age band", attributes[name].nunique())), *last)


def _number_stays(sets: Mapping[str, Stays], external: Collection[str]) -> "pd.Series[int]":
    """By set and row. A stay that is in two sets has one number.

    An `external` set is known to share none with the study's own, however its stays are numbered.

    The audit takes low numbers as witnesses first, so members of rare groups, which those groups
    will need, come last.
    """
    frames = {}
    for name, stays in sets.items():
        commonness = np.full(len(stays), len(stays))
        for values in groupings(stays.frame).values():
            cells = 2 * pd.factorize(values)[0] + stays.labels
            commonness = np.minimum(commonness, np.bincount(cells)[cells])
        identity = stays.frame.filter(_IDENTITY).assign(external=name in external)
        frames[name] = identity.assign(commonness=commonness)
    every = pd.concat(frames, join="inner")
    order = np.argsort(-every.pop("commonness").to_numpy(), kind="stable")
    numbers = every.iloc[order].groupby(list(every), sort=False, dropna=False).ngroup()
    return numbers.iloc[np.argsort(order)]
