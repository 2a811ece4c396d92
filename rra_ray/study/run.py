"""The record of one trial fitted with one seed, and of a trial over all its seeds."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Literal

from pydantic import BaseModel, Field

from rra_ray.config.space import slug
from rra_ray.training.job import EpochResult

Status = Literal["running", "finished", "pruned", "failed", "stopped"]
"""`stopped` is by the time budget. Under a larger one, the run goes on from its checkpoint."""


class Epoch(EpochResult):
    seconds: float
    """Wall time, set-up and checkpoint included."""
    ended_at: float


class Run(BaseModel):
    variant: str
    index: int
    outer_fold: int | None = None
    seed: int
    searched: dict[str, Any] = Field(default_factory=dict)
    prunable: bool = True
    status: Status = "running"
    error: str | None = None
    retry: bool = False
    """Failed for a reason that may pass, unlike divergence, so a resumed study tries it again."""
    epochs: list[Epoch] = Field(default_factory=list)
    pending_rungs: list[int] = Field(default_factory=list)
    """The epochs at which ASHA's verdict is still to come. Until then the run is `running`."""

    @property
    def trains(self) -> bool:
        """Whether it has epochs left to do."""
        finished = bool(self.epochs) and self.epochs[-1].finished
        return self.status == "running" and self.error is None and not finished

    def conclude(self) -> None:
        if self.status == "running" and not self.trains and not self.pending_rungs:
            self.status = "finished" if self.error is None else "failed"

    @property
    def trial(self) -> str:
        outer = "" if self.outer_fold is None else f"-outer{self.outer_fold}"
        return f"{slug(self.variant)}-{self.index:03}{outer}"

    @property
    def key(self) -> str:
        return f"{self.trial}/seed-{self.seed}"

    @property
    def ladder(self) -> tuple[str, int | None]:
        """Trials compete only within one variant and one outer fold."""
        return self.variant, self.outer_fold

    @property
    def searched_words(self) -> list[str]:
        return [f"{key.rpartition('.')[2]}={value}" for key, value in self.searched.items()]

    @property
    def classical(self) -> bool:
        """From the record, since a report imports no class to find out."""
        return self.epochs[-1].parameters is None

    @property
    def score(self) -> float:
        """The study's objective, negated if it is a loss."""
        return self.epochs[-1].score

    def at_best(self, metric: str) -> float:
        """The mean over folds, each at its best epoch."""
        best = enumerate(self.epochs[-1].best_epochs)
        return fmean(self.epochs[epoch - 1].folds[fold][metric] for fold, epoch in best)

    def logit_shift(self, fold: int) -> float:
        """What its log loss takes from the fold's logits; recorded only under that objective."""
        return self.epochs[0].folds[fold].get("logit_shift", 0.0)


@dataclass(frozen=True)
class Trial:
    runs: list[Run]
    """The searched run, then its repeats with further seeds."""

    @property
    def first(self) -> Run:
        return self.runs[0]

    @property
    def status(self) -> Status:
        statuses = {run.status for run in self.runs}
        order: tuple[Status, ...] = ("failed", "running", "stopped", "pruned", "finished")
        return next(status for status in order if status in statuses)

    @property
    def score(self) -> float:
        return fmean(run.score for run in self.runs)

    @property
    def auc(self) -> float:
        return fmean(run.at_best("auc") for run in self.runs)


def group_trials(runs: Iterable[Run]) -> dict[str, Trial]:
    trials: dict[str, Trial] = {}
    for run in sorted(runs, key=lambda run: (run.index, run.trial, run.seed)):
        trials.setdefault(run.trial, Trial([])).runs.append(run)
    return trials


def best_trial(trials: Iterable[Trial], status: Status = "finished") -> Trial | None:
    return max((t for t in trials if t.status == status), key=lambda t: t.score, default=None)
