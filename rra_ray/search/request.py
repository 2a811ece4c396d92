"""What `tune` hands to the driver process, and what a dry run hands back."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from rra_ray.config.space import SearchSpace
from rra_ray.data.dataset import Dataset
from rra_ray.shown import Shown
from rra_ray.storage import Location
from rra_ray.study.layout import Layout
from rra_ray.study.run import Run


@dataclass(frozen=True)
class Request:
    space: SearchSpace
    dataset: Dataset
    study: Location
    address: str | None
    """None starts Ray on this machine alone."""
    workers_per_trial: int
    trials_per_gpu: int
    import_folders: tuple[str, ...]
    """Where the user's own models are looked for."""
    stacked_trials: int = 0
    trust_code: bool = False
    started_at: float = field(default_factory=time.time)
    """When the command was given, which is when a time budget begins to run."""
    dry_run: bool = False
    recorded: Mapping[str, Run] = field(default_factory=dict)
    """For a dry run, the runs that need no training anew."""

    @property
    def advice(self) -> str:
        if self.dry_run:
            return "Without --dry-run, the details are kept in the study's ray.log."
        log = Layout(self.study).ray_log
        return f"Details are in {log}. Run the same command again to continue."


@dataclass(frozen=True)
class Preview(Shown):
    study: Location
    runs: list[Run]
    """Those still to do. Under TPE, later trials' settings depend on results and will differ."""
    placement: str
    expected_seconds: float
    limit_seconds: float
    """If no trial is pruned or stops early."""
    timed_on: str
