"""Which run starts next, whether it goes on, and what follows a failure. It needs no Ray."""

import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from itertools import cycle
from statistics import fmean
from typing import Any

from rra_ray.config.model import ModelSettings
from rra_ray.data.folds import FoldPlan
from rra_ray.errors import UserError
from rra_ray.study.budget import is_spent
from rra_ray.study.costs import seconds_so_far
from rra_ray.study.deadline import Deadline
from rra_ray.study.plan import TPE_BLIND_TRIALS, missing_repeats, next_runs
from rra_ray.study.run import Epoch, Run
from rra_ray.study.run_store import RunStore
from rra_ray.study.verdicts import Keeps, Verdicts
from rra_ray.training.faults import describe_failure, stall_seconds
from rra_ray.training.job import Job, Outcome, TrialFailed

RETRIES = 2
_OVERDUE_SECONDS = 30


class RetryQueue:
    """Runs that wait or train. One is given up only if it keeps failing without a new epoch."""

    def __init__(self, runs: Iterable[Run]) -> None:
        self.waiting = deque(runs)
        self.active: dict[str, Run] = {}
        self._failures = Counter[str]()
        self._heard_at: dict[str, float] = {}
        self._slowest = 0.0

    def start(self) -> Run | None:
        if run := self.waiting.popleft() if self.waiting else None:
            self.active[run.key], self._heard_at[run.key] = run, time.monotonic()
        return run

    def record(self, run: Run, outcome: Outcome, seconds: float) -> bool:
        """Returns whether the run goes on."""
        if isinstance(outcome, UserError):
            raise outcome
        del self._failures[run.key]
        self._heard_at[run.key] = time.monotonic()
        if isinstance(outcome, TrialFailed):
            run.error = str(outcome)
        else:
            run.epochs.append(Epoch(**dict(outcome), seconds=seconds, ended_at=time.time()))
            self._slowest = max(self._slowest, outcome.training_seconds)
        self._conclude(run)
        if not run.trains:
            del self.active[run.key]
        return run.trains

    def broke_off(self, run: Run, details: str) -> None:
        del self.active[run.key]
        self._failures[run.key] += 1
        if self._failures[run.key] <= RETRIES:
            self.waiting.appendleft(run)
        else:
            last = run.epochs[-1] if run.epochs else None
            run.error = describe_failure(details, self.silent_seconds(run), last)
            run.retry = True
            del self._failures[run.key]
            self._conclude(run)

    def _conclude(self, run: Run) -> None:
        run.conclude()

    def silent_seconds(self, run: Run) -> float:
        return time.monotonic() - self._heard_at[run.key]

    def stalled(self) -> tuple[str, float] | None:
        """A run's variant and silence, if that is far longer than its epochs or others'."""
        for run in self.active.values():
            pace = run.epochs[-1].training_seconds if run.epochs else self._slowest
            usual = max(_OVERDUE_SECONDS, 5 * pace) if pace else stall_seconds(None) / 2
            if (seconds := self.silent_seconds(run)) > usual:
                return run.variant, seconds
        return None


class Schedule(RetryQueue):
    """All that a study has left to do. `keeps` is ASHA's verdict, and `draw` gives settings."""

    def __init__(
        self,
        store: RunStore,
        keeps: Keeps,
        draw: Callable[[Run], dict[str, Any]],
        is_classical: Callable[[ModelSettings], bool] = lambda model: model.classical,
        started_at: float | None = None,
    ) -> None:
        """A time budget runs from `started_at`, when the command was given."""
        super().__init__(())
        self._store, self._draw, self._is_classical = store, draw, is_classical
        self.study, self._space = store.study, store.study.space
        self._classical: bool | None = None
        self.set_aside: list[Run] = []
        self._spent = self._space.budget_minutes is not None and is_spent(self.study)
        for run in store.runs.values():
            if run.status == "stopped" and not self._spent:
                run.status = "running"
        self._verdicts = Verdicts(store, keeps, self._run_is_classical)
        store.reopen_retries()
        self._deadline: Deadline | None = None
        self._held_back = 0.0
        if self._space.budget_minutes and not self._spent and next_runs(self._space, store.runs):
            self._deadline = Deadline(self.study, store.runs, started_at or time.time())

    @property
    def out_of_time(self) -> bool:
        """If so, end the active runs at once and ask for the next phase."""
        return self.seconds_left == 0

    @property
    def seconds_left(self) -> float:
        """For trials. There is no limit until one has finished."""
        deadline = self._deadline
        return max(0, deadline.seconds_left) if deadline and deadline.has_model else float("inf")

    def phases(self, *, classical_apart: bool) -> Iterator[bool | None]:
        """Yields whether the runs that `start` now gives are classical, or None if of any kind."""
        kinds = cycle((False, True) if classical_apart else (None,))
        for number, self._classical in enumerate(kinds):
            left = [run for run in (*self.set_aside, *self.waiting) if run.trains]
            self.waiting, self.set_aside, self._held_back = deque(left or self._next()), [], 0
            self._queue_repeats()
            if not self.waiting or self.out_of_time or not self._bring_forward():
                break
            if self._deadline and classical_apart and number == 0:
                self._held_back = self._classical_share() * max(0, self._deadline.seconds_left)
            if self._can_start():
                yield self._classical
                if self.active:  # They were ended for lack of time.
                    break
        self._close()

    def start(self) -> Run | None:
        """None means not yet, or with no run active, that the phase is over."""
        if run := super().start() if self._can_start() else None:
            self._store.begin(run)
        return run

    def record(self, run: Run, outcome: Outcome, seconds: float) -> bool:
        if not super().record(run, outcome, seconds):
            return False
        if self._deadline and self._held_back:
            # Pausing at the very edge of its share would waste every network that is nearly done.
            after_next = self._deadline.seconds_left - run.epochs[-1].training_seconds
            if after_next < self._held_back / 2:
                # It goes on from its checkpoint if the classical models leave it time.
                self.set_aside.insert(0, self.active.pop(run.key))
                return False
        return True

    def wanting_cores(self) -> int:
        """The active runs, and those that wait unless the budget has time for none."""
        return len(self.active) + len(self.waiting) * self._bring_forward()

    def most_at_once(self) -> int:
        """How many runs of this phase could train together. TPE's draws can only be guessed."""
        space, counts = self._space, Counter[tuple[str, int | None]]()
        for run in (run for run in self.waiting if run.trains):
            searched = run.searched or space.sample(run.variant, run.index)
            classical = self._is_classical(space.settings(run.variant, searched).model)
            blind = space.method == "tpe" and not run.searched
            if not (blind and counts[run.ladder] >= TPE_BLIND_TRIALS):
                counts[run.ladder] += self._classical in (None, classical)
        return counts.total()

    def job(self, run: Run) -> Job:
        study, space = self.study, self._space
        folds = FoldPlan(space.folds, space.seed, space.outer_folds, run.outer_fold)
        settings, schema = study.settings(run), study.manifest.columns
        return Job(settings, schema, run.seed, folds, study.folder(run), space.objective)

    def _conclude(self, run: Run) -> None:
        # The workers of a run that broke off may still be writing its last epoch.
        busy = {*self.active, *self._failures} - {run.key}
        self._verdicts.record(run, busy)
        if self._deadline:
            self._deadline.update()
            if run.trains and self._deadline.dooms(run):
                self._stop(run, busy)
            self._queue_repeats()

    def _next(self) -> list[Run]:
        return next_runs(self._space, self._store.runs, spent=self._spent)

    def _queue_repeats(self) -> None:
        """Under a budget they come at once, since a trial counts only with all its seeds."""
        if self._deadline and self._space.seeds > 1:
            queued = {run.key for run in (*self.waiting, *self.set_aside)}
            repeats = missing_repeats(self._space, self._store.runs)
            self.waiting.extendleft(run for run in reversed(repeats) if run.key not in queued)

    def _bring_forward(self) -> bool:
        """Puts first a run for which the budget has time, if there is one."""
        if not (deadline := self._deadline):
            return True
        busy_for = {
            run.variant: seconds_so_far(run) + self.silent_seconds(run)
            for run in reversed(self.active.values())
        }
        run = deadline.first_to_fit(self.waiting, busy_for, self._held_back)
        if run is None and not deadline.has_model and not self._held_back:
            # One trial must finish, and no other may slow it down.
            needed = (r for r in self.waiting if not self.active or r.seed != self._space.seed)
            run = next((own for own in needed if own.trains), None)
        if run:
            del self.waiting[next(place for place, own in enumerate(self.waiting) if own is run)]
            self.waiting.appendleft(run)
        return run is not None

    def _classical_share(self) -> float:
        """Of the variants. The networks' phase leaves them as large a share of the time."""
        space, first = self._space, {run.variant: run for run in reversed(self.waiting)}
        return fmean(
            self._is_classical(
                space.settings(name, r.searched or space.sample(name, r.index)).model
            )
            for name, r in first.items()
        )

    def _stop(self, run: Run, busy: set[str]) -> None:
        run.status = "stopped"
        self._verdicts.record(run, busy)

    def _close(self) -> None:
        """Leaves no run under way, and no trial with only some of its seeds."""
        if not self._deadline:
            return
        busy, runs = {*self.active, *self._failures}, self._store.runs
        for run in list(runs.values()):
            if run.trains:
                self._stop(run, busy)
        self.active.clear()
        self._verdicts.close(busy)
        for run in missing_repeats(self._space, runs):
            self._stop(run, busy)
        self._store.flush()
        self._deadline.close(cut_short=bool(self._next()))

    def _run_is_classical(self, run: Run) -> bool:
        return self._is_classical(self._space.settings(run.variant, run.searched).model)

    def _can_start(self) -> bool:
        """Brings to the front a run that has its settings and belongs in this phase."""
        while self.waiting:
            if not self.waiting[0].trains:
                self.waiting.popleft()
                continue
            if not self._bring_forward():
                return False
            run, space = self.waiting[0], self._space
            if not run.searched:
                unscored = (*self.active.values(), *self.set_aside)
                blind = sum(own.ladder == run.ladder for own in unscored)
                if space.method == "tpe" and blind >= TPE_BLIND_TRIALS:
                    return False
                run.searched = self._draw(run)
            self._verdicts.enter(run)
            if self._classical in (None, self._run_is_classical(run)):
                return True
            self.set_aside.append(self.waiting.popleft())
        return False
