"""Every source that `prepare` reads. Readers are only named, so that `--help` stays quick."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Source:
    reader: str
    """`module:function`, where a leading dot stands for this package.

    With a `cohort`, it takes the path and the `Cohort`, and gives a `Database` of all stays.
    Without, it takes the `Request` and a scratch file, and gives the finished `Draft`.
    """
    title: str
    """Follows "stays from" in a report."""
    cohort: str | None = "all"
    """The default preset."""
    path: str | None = "the folder of its tables"
    """What PATH must be; None if it need not be given."""
    options: tuple[str, ...] = ("path", "cohort", "static", "scores")
    """Those that it takes, of the options that not every source does."""
    public: bool = True
    """One database, with the same ids and test split wherever it is prepared."""
    window: str = "last"
    """Which hours of a stay it gives, unless a cohort says otherwise."""
    ends_at_discharge: bool = False
    """Knows nothing of what follows a hospital stay."""
    prediction_times: bool = False
    """Its reader takes a label file of subjects and prediction times."""
    arguments: Mapping[str, Any] = field(default_factory=dict)


SOURCES = {
    "mimic3": Source(".mimic:read_mimic", "MIMIC-III", "rra", arguments={"version": 3}),
    "mimic4": Source(".mimic:read_mimic", "MIMIC-IV", "rra", arguments={"version": 4}),
    "eicu": Source(
        ".eicu:read_eicu", "the eICU Collaborative Research Database", ends_at_discharge=True
    ),
    "meds": Source(
        ".meds:read_meds",
        "a dataset in the Medical Event Data Standard",
        path="its root folder, or a mapping file",
        public=False,
        prediction_times=True,
    ),
    "physionet2012": Source(
        ".physionet2012:read_physionet2012",
        "the PhysioNet/CinC Challenge 2012",
        cohort=None,
        path=None,
        options=("path", "static", "scores"),
        window="first",
    ),
    "table": Source(
        ".table:read_table",
        "the authors' own tables",
        path="its mapping file",
        options=("path", "mapping", "cohort", "static", "scores"),
        public=False,
    ),
    "simulated": Source(
        ".simulated:read_simulated",
        "a simulation",
        cohort=None,
        path=None,
        options=("stays", "seed"),
        public=False,
    ),
}


ARRAYS = "arrays"
"""The source of `from_arrays`, which `prepare` does not read."""
_FROM_ARRAYS = Source("", "the authors' own arrays", public=False, window="given")


def source_named(name: str) -> Source:
    """A stored dataset may come from a source that this installation lacks."""
    return (SOURCES | {ARRAYS: _FROM_ARRAYS}).get(name) or Source("", name, public=False)
