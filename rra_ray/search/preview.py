"""What a dry run finds out."""

from dataclasses import dataclass

from rra_ray.storage import Location
from rra_ray.study.run import Run


@dataclass(frozen=True)
class Preview:
    study: Location
    runs: list[Run]
    """Those still to do. Under TPE, later trials' settings depend on results and will differ."""
    placement: str
    expected_seconds: float
    limit_seconds: float
    """If no trial is pruned or stops early."""
    timed_on: str
