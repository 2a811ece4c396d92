"""ASHA's verdicts in the order of the trials, so that no result depends on which came in first.

A run whose verdict must wait for earlier ones trains on, and is taken back to its rung if pruned.
"""

from collections.abc import Callable, Container, Sequence
from math import inf

from rra_ray.config.space import Asha
from rra_ray.study.plan import planned_runs
from rra_ray.study.run import Run
from rra_ray.study.run_store import RunStore

Keeps = Callable[[Run, int, Sequence[Run]], bool]
"""Whether a run passes the rung at an epoch, given the runs before it."""


class Verdicts:
    def __init__(self, store: RunStore, keeps: Keeps, is_classical: Callable[[Run], bool]) -> None:
        self._store, self._space, self._keeps = store, store.study.space, keeps
        self._is_classical = is_classical
        self._ladders: dict[tuple[str, int | None], dict[str, Run]] = {}
        recorded = [run for run in store.runs.values() if run.seed == self._space.seed]
        for run in sorted([*planned_runs(self._space), *recorded], key=lambda run: run.index):
            self._ladders.setdefault(run.ladder, {})[run.key] = run
        for run in recorded:
            self.enter(run)
        # A command may have been killed between one run's record and the next one's verdict.
        for ladder in self._ladders.values():
            self._settle(ladder, busy=(), changed=None)

    def enter(self, run: Run) -> None:
        """Call it once a run has its settings.

        A classical model has no epochs to compare, and may be fitted long after the networks.
        """
        if run.seed == self._space.seed and not self._is_classical(run):
            self._ladders[run.ladder][run.key] = run
        else:
            self._ladders.get(run.ladder, {}).pop(run.key, None)

    def record(self, run: Run, busy: Container[str]) -> None:
        """Saves a run's news and what follows from it. A `busy` run's files must be left alone."""
        if run.key not in (ladder := self._ladders.get(run.ladder, {})):
            run.conclude()
            self._store.save(run)
        elif run.prunable and run.trains and is_rung(self._space.asha, len(run.epochs)):
            run.pending_rungs = [*run.pending_rungs, len(run.epochs)]
        self._settle(ladder, busy, run)

    def close(self, busy: Container[str]) -> None:
        """No run will begin any more, so none is waited for."""
        for ladder in self._ladders.values():
            for key in ladder.keys() - self._store.runs.keys():
                del ladder[key]
            self._settle(ladder, busy, changed=None)

    def _settle(self, ladder: dict[str, Run], busy: Container[str], changed: Run | None) -> None:
        earlier: list[Run] = []
        known = inf  # Up to this epoch, every earlier run's place on the rungs is certain.
        for run in ladder.values():
            pending, pruned_at = run.pending_rungs, None
            while pending and pending[0] <= known:
                if not self._keeps(run, pending[0], earlier):
                    pruned_at = pending[0]
                    break
                pending = pending[1:]
            at_rung = run is changed and run.trains and pending[-1:] == [len(run.epochs)]
            if pruned_at and run.key not in busy:
                if not (at_rung and pruned_at == len(run.epochs)):
                    self._store.go_back(run, pruned_at)
                self._save(run, [], pruned_at)
            elif run is changed or pending != run.pending_rungs:
                if at_rung:
                    self._store.keep_risks(run)
                self._save(run, pending)
            if run.status == "running":
                known = min(known, *run.pending_rungs, len(run.epochs))
            earlier.append(run)

    def _save(self, run: Run, pending: list[int], pruned_at: int | None = None) -> None:
        decided = [rung for rung in run.pending_rungs if rung not in pending]
        run.pending_rungs = pending
        if pruned_at:
            run.epochs = run.epochs[:pruned_at]
            run.status, run.error, run.retry = "pruned", None, False
        run.conclude()
        self._store.save(run)
        self._store.forget_risks(run, decided)


def is_rung(asha: Asha | None, epoch: int) -> bool:
    if asha is None:
        return False
    rung = asha.grace_epochs
    while rung < epoch:
        rung *= asha.reduction_factor
    return rung == epoch
