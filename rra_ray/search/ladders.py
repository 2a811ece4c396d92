"""One of Ray's ASHA schedulers for each variant, which remembers its rungs across commands."""

from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

from ray.tune.schedulers import ASHAScheduler

from rra_ray.config.space import SearchSpace
from rra_ray.study.run import Epoch, Run


class Ladders:
    def __init__(self, space: SearchSpace, recorded: Iterable[Run]) -> None:
        self._space = space
        self._schedulers: dict[tuple[str, int | None], Any] = {}
        for run in recorded:
            for epoch in run.epochs:
                self.keeps(run, epoch)

    def keeps(self, run: Run, epoch: Epoch) -> bool:
        """Enter a score, and say whether the run may go on."""
        asha, max_epochs = self._space.asha, self._space.train.max_epochs
        if asha is None or run.seed != self._space.seed:
            return True
        if run.ladder not in self._schedulers:
            self._schedulers[run.ladder] = ASHAScheduler(
                time_attr="epoch",
                metric="score",
                mode="max",
                max_t=max_epochs,
                grace_period=asha.grace_epochs,
                reduction_factor=asha.reduction_factor,
            )
        scheduler = self._schedulers[run.ladder]
        # ASHA knows a trial by its id, and Tune's ids change from one command to the next.
        trial = SimpleNamespace(trial_id=run.trial)
        scheduler.on_trial_add(None, trial)
        # A trial that stopped early has a final score, which stands on every rung above.
        decisions = [
            scheduler.on_trial_result(None, trial, {"epoch": rung, "score": epoch.score})
            for rung in range(epoch.epoch, (max_epochs if epoch.finished else epoch.epoch) + 1)
        ]
        return epoch.finished or not run.prunable or decisions[0] == scheduler.CONTINUE
