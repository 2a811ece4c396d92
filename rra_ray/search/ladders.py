"""Ray's ASHA as the rule at each rung of each ladder."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

from ray.tune.schedulers import ASHAScheduler

from rra_ray.config.space import Asha
from rra_ray.study.run import Run


class Ladders:
    def __init__(self, asha: Asha | None) -> None:
        self._asha = asha or Asha()
        self._rungs: dict[tuple[tuple[str, int | None], int], _Rung] = {}

    def keeps(self, run: Run, rung: int, earlier: Sequence[Run]) -> bool:
        """Whether the run passes the rung at that epoch, after the `earlier` ones of its ladder."""
        # A trial that stopped early has a final score, which stands on every rung above.
        scores = [
            other.epochs[min(rung, len(other.epochs)) - 1].score
            for other in earlier
            if len(other.epochs) >= rung or other.status == "finished"
        ]
        own = self._rungs.get((run.ladder, rung))
        if own is None or own.scores != scores[: len(own.scores)]:
            own = self._rungs[run.ladder, rung] = _Rung(rung, self._asha.reduction_factor)
        for score in scores[len(own.scores) :]:
            own.enter(score)
        return own.enter(run.epochs[rung - 1].score)


class _Rung:
    def __init__(self, epoch: int, reduction_factor: int) -> None:
        self.scores: list[float] = []
        self._epoch = epoch
        self._scheduler: Any = ASHAScheduler(
            time_attr="epoch",
            metric="score",
            mode="max",
            grace_period=epoch,
            max_t=epoch + 1,
            reduction_factor=reduction_factor,
        )

    def enter(self, score: float) -> bool:
        trial, scheduler = SimpleNamespace(trial_id=len(self.scores)), self._scheduler
        self.scores.append(score)
        scheduler.on_trial_add(None, trial)
        decision = scheduler.on_trial_result(None, trial, {"epoch": self._epoch, "score": score})
        return bool(decision == scheduler.CONTINUE)
