"""How many seconds trials will take, and what follows the search, from the runs so far."""

from collections.abc import Collection

from rra_ray.config.space import SearchSpace
from rra_ray.stats.ensemble import MAX_MEMBERS
from rra_ray.study.run import Run

# On one slow core. They err on the long side, which ends a search a little early.
_REPORT_SECONDS = 8.0
_SECONDS_PER_STAY = 6e-5
_SECONDS_PER_STAY_AND_RUN = 2e-6
_SECONDS_PER_MEMBER = 0.5
_START_WORKERS_SECONDS = 15.0
_SCORED_STAYS = 6000
_STEP_IN_PASSES = 3


def seconds_so_far(run: Run) -> float:
    return sum(epoch.seconds for epoch in run.epochs)


def training_seconds(run: Run) -> float:
    """Without set-up, which is long only for the first trial of a worker."""
    return sum(epoch.training_seconds for epoch in run.epochs)


def least_seconds_left(space: SearchSpace, run: Run) -> float:
    """If no fold improves again, at the best pace so far."""
    if not run.epochs or run.epochs[-1].finished:
        return 0.0
    last, train = run.epochs[-1], space.settings(run.variant, run.searched).train
    ends = (min(train.max_epochs, best + train.patience) for best in last.best_epochs)
    pace = min(epoch.training_seconds / max(1, len(epoch.folds)) for epoch in run.epochs)
    return pace * sum(max(0, end - last.epoch) for end in ends)


def ending_seconds(space: SearchSpace, stays: int, runs: Collection[Run]) -> float:
    """For the final model, the tables and the report."""
    hopeful = [
        run
        for run in runs
        if run.epochs and run.outer_fold is None and run.status in ("running", "finished")
    ]
    # Which trials will be chosen is not known, so the dearest are assumed.
    count = MAX_MEMBERS if space.final == "stack" else 1
    dearest = sorted((r for r in hopeful if r.seed == space.seed), key=seconds_so_far)[-count:]
    seconds = _REPORT_SECONDS + stays * (_SECONDS_PER_STAY + _SECONDS_PER_STAY_AND_RUN * len(runs))
    # An epoch takes each stay through all but one of the fold models.
    epochs = min(1, _SCORED_STAYS / max(1, len(dearest)) / stays) / _STEP_IN_PASSES
    for run in dearest:
        epoch = 0 if run.classical else run.epochs[0].training_seconds
        seconds += space.seeds * (_SECONDS_PER_MEMBER + epochs * epoch)
    if space.refit:
        seconds += _START_WORKERS_SECONDS + sum(map(training_seconds, dearest)) / (space.folds - 1)
    return seconds
