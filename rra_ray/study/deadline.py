"""What still fits into a time budget, while a search runs."""

import time
from collections import defaultdict
from collections.abc import Collection, Mapping
from statistics import median

from rra_ray.study.budget import read_account, write_account
from rra_ray.study.costs import ending_seconds, least_seconds_left, seconds_so_far, training_seconds
from rra_ray.study.run import Run, group_trials
from rra_ray.study.study import Study


class Deadline:
    """Call `update` whenever the records of the `runs` have changed."""

    def __init__(self, study: Study, runs: Mapping[str, Run], started_at: float) -> None:
        self._study, self._space, self._runs = study, study.space, runs
        self._started_at, self._account = started_at, read_account(study.path)
        self._report_at = started_at + self._account.seconds_left(self._space, runs.values())
        self._awaited, self.has_model = False, True
        self.update()
        self._write()

    def update(self) -> None:
        space, runs = self._space, self._runs.values()
        self._search_until = self._report_at - ending_seconds(
            space, self._study.manifest.stays, runs
        )
        self._awaited |= not self.has_model and self.seconds_left < 0
        self.has_model = any(
            trial.status == "finished" and len(trial.runs) == space.seeds
            for trial in group_trials(run for run in runs if run.outer_fold is None).values()
        )
        finished: dict[str, list[Run]] = defaultdict(list)
        self._at_least: dict[str, float] = defaultdict(float)
        for run in (run for run in runs if run.epochs):
            if run.epochs[-1].finished:
                finished[run.variant].append(run)
            elif run.status != "failed":
                least = seconds_so_far(run) + least_seconds_left(space, run)
                self._at_least[run.variant] = max(least, self._at_least[run.variant])
        self._likely = {name: median(map(seconds_so_far, own)) for name, own in finished.items()}
        self._at_best = {name: min(map(training_seconds, own)) for name, own in finished.items()}

    @property
    def seconds_left(self) -> float:
        """For trials."""
        return self._search_until - time.time()

    def dooms(self, run: Run) -> bool:
        # A first epoch also warms caches and compiles kernels, so its pace proves nothing.
        return (
            len(run.epochs) > 1
            and self.has_model
            and least_seconds_left(self._space, run) >= self.seconds_left
        )

    def first_to_fit(
        self, waiting: Collection[Run], busy_for: Mapping[str, float], held_back: float
    ) -> Run | None:
        """The first that is likely to finish, or so that no core idles, the first that might.

        `busy_for` tells how long each variant's oldest active run has been under way.
        """
        left = self.seconds_left - held_back
        for costs in (self._likely, self._at_best) if left > 0 else ():
            for run in (run for run in waiting if run.trains):
                unknown = max(self._at_least[run.variant], busy_for.get(run.variant, 0))
                seeds = self._space.seeds if run.seed == self._space.seed else 1
                cost = seeds * costs.get(run.variant, unknown) - seconds_so_far(run)
                if max(cost, least_seconds_left(self._space, run)) < left:
                    return run
        return None

    def close(self, *, cut_short: bool) -> None:
        spent = self._space.budget_minutes if cut_short else self._account.spent_minutes
        changes = {"spent_minutes": spent, "awaited": self._awaited}
        self._account = self._account.model_copy(update=changes)
        self._write()

    def _write(self) -> None:
        write_account(self._study.path, self._account.with_command(self._started_at, time.time()))
