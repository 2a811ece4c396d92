"""How far a search has come."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import fmean

from rra_ray.config.space import SearchSpace
from rra_ray.study.run import Run


@dataclass(frozen=True)
class Status:
    stage: str
    trials: Mapping[str, int] = field(default_factory=dict)
    """How many runs are waiting, running, finished, pruned and failed."""
    epochs: int = 0
    expected_epochs: float | None = None
    best: str | None = None
    """The best validation result so far, as in `AUC 0.712`."""
    longest_seconds: float = 0.0
    """What the slowest running trial still needs, unless it is pruned."""
    stalled: tuple[str, float] | None = None
    """The variant of a trial whose epoch is long overdue, and the seconds since its last."""
    budget_seconds: float = float("inf")
    """What the time budget leaves for trials."""


def search_status(stage: str, space: SearchSpace, runs: list[Run], waiting: int) -> Status:
    """Runs yet to end are expected to last as long as those that have."""
    ended = [len(run.epochs) for run in runs if run.status in ("finished", "pruned")]
    typical = fmean(ended) if ended else space.train.typical_epochs
    done = sum(len(run.epochs) for run in runs)
    ahead = sum(max(1, typical - len(run.epochs)) for run in runs if run.trains)
    scores = [run.score for run in runs if run.epochs and not run.error]
    return Status(
        stage,
        trials=Counter[str](run.status for run in runs) + Counter(waiting=waiting),
        epochs=done,
        expected_epochs=done + ahead + waiting * typical,
        best=space.objective.words_for(max(scores)) if scores else None,
        longest_seconds=max((_seconds_left(space, run) for run in runs), default=0),
    )


def _seconds_left(space: SearchSpace, run: Run) -> float:
    if not run.trains or not run.epochs:
        return 0
    last = run.epochs[-1]
    end = min(space.train.max_epochs, max(last.best_epochs) + space.train.patience)
    return (end - last.epoch) * last.seconds
