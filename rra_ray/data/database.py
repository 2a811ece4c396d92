"""What a reader of raw tables hands to the shared cohort path."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from rra_ray.data.channels import Variable
from rra_ray.data.events import EventTable, Findings
from rra_ray.data.grid import HourlyGrid
from rra_ray.data.manifest import SplitNote
from rra_ray.data.schema import StaticFeature
from rra_ray.data.tables.rows import Rows

Recorder = Callable[[pd.DataFrame], Any]
"""From all whole stays, in time order and with their `window_end`, to a feature or a frame."""


@dataclass(frozen=True)
class Past:
    """All of the patients' admissions, by patient_id and admission_id, read only if needed."""

    admissions: Callable[[], pd.DataFrame]
    """With when each `ended`."""
    diagnoses: Callable[[], pd.DataFrame]
    """With a row for each `code`."""


@dataclass(frozen=True)
class Database:
    stays: pd.DataFrame
    """Every ICU stay, with the static features and subgroups.

    Always: stay_id, patient_id, intime, outtime, and timeline, which is the same for stays whose
    times can be compared (a patient's, or in eICU a hospital stay's).
    Where known: admission_id, hospital_admission, hospital_discharge, death_time, death_date,
    died_in_hospital, elective, hospice, dbsource, anchor_year_group, label, followed_until,
    from_procedure, hospital, anchor_year, discharge_year (for admissions that have no dates),
    outcome_known, utc_offset, by which the hospital's clock is ahead of these times, and
    merge_gap, the longest break after which this stay continues the one before it.
    """
    variables: Mapping[str, Variable]
    event_tables: Callable[[Sequence[str]], Sequence[EventTable]]
    """Opens the tables that hold the given channels."""
    static: tuple[StaticFeature, ...] = ()
    subgroups: tuple[str, ...] = ()
    diagnoses: pd.DataFrame | None = None
    """stay_id and code, the code written as ICD9:4019 or ICD10:I10; and its time, if known."""
    spells: pd.DataFrame | None = None
    """Where stays come already joined across breaks, their parts: stay_id, intime and outtime."""
    review: Callable[[Sequence[Findings], HourlyGrid], Iterable[str]] = lambda findings, grid: ()
    """Checks what the tables turned out to hold, and gives notes."""
    history: Mapping[str, Recorder | None] = field(default_factory=dict)
    """The features of history.yaml that it tells in its own way, or with None, cannot tell."""
    past: Past | None = None
    """Where it knows more admissions than those of `stays`."""
    default_channels: str = "rra"
    labels: Literal["derived", "supplied", "none"] = "derived"
    label_meaning: str = ""
    """Of labels that are not derived."""
    own_split: SplitNote | None = None
    """Of a source that is split already, and so gives its stays the column `held_out`."""
    made_up: bool = False
    open_ended: bool = False
    """No stay's end is known, so its `outtime` lies beyond any window of its first hours."""
    timeline: str = "patient"
    earlier_flow: Sequence[tuple[str, int]] = ()
    """The steps that the reader took itself, the last of which left `stays`."""
    dropped_ids: Sequence[str] = ()
    """Of the stays that those steps left out, which a user's file may still name."""
    recipe: dict[str, Any] = field(default_factory=dict)
    notes: Sequence[str] = ()


def one_row_each(frame: pd.DataFrame, key: str, rows: Rows, column: str) -> pd.DataFrame:
    """Drop repeated rows of `frame`, which was read from `rows`, and refuse contradicting ones."""
    repeated = frame.duplicated()
    contradicts = frame.duplicated(key) & ~repeated
    rows.refuse(contradicts.to_numpy(), column, "is in an earlier row with other values")
    return frame[~repeated]
