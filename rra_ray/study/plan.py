"""Which runs a study still needs, worked out from its records alone."""

from collections.abc import Iterator, Mapping

from rra_ray.config.space import SearchSpace
from rra_ray.study.run import Run, Trial, best_trial, group_trials

TPE_BLIND_TRIALS = 4
"""How many of a ladder's trials start at random, and how many may run at once under TPE."""


def next_runs(space: SearchSpace, runs: Mapping[str, Run], *, spent: bool = False) -> list[Run]:
    """What is next: the search, then repeats with further seeds, then rescues, then none.

    Once the time budget is `spent`, only what has broken off or been lost is left.
    """
    under_way = [run for run in runs.values() if run.status == "running"]
    if spent:
        return under_way or missing_repeats(space, runs)
    stopped = [run for run in runs.values() if run.status == "stopped"]
    new = [run for run in planned_runs(space) if run.key not in runs]
    return (
        under_way + stopped + new
        or missing_repeats(space, runs)
        or list(_rescues(list(group_trials(runs.values()).values())))
    )


def has_runs_left(space: SearchSpace, runs: Mapping[str, Run], *, spent: bool = False) -> bool:
    """A run that broke off counts, since the next command tries it again."""
    return bool(next_runs(space, runs, spent=spent)) or any(run.retry for run in runs.values())


def planned_runs(space: SearchSpace) -> Iterator[Run]:
    """Variants take turns as listed, so that a study cut short has treated them alike."""
    counts = {variant: space.trial_count(variant) for variant in space.variants}
    for index in range(max(counts.values())):
        for outer_fold in (None, *range(space.outer_folds or 0)):
            for variant in (variant for variant, count in counts.items() if index < count):
                yield Run(variant=variant, index=index, outer_fold=outer_fold, seed=space.seed)


def missing_repeats(space: SearchSpace, runs: Mapping[str, Run]) -> list[Run]:
    repeats = (
        _afresh(trial.first, space.seed + repeat)
        for trial in group_trials(runs.values()).values()
        if trial.status == "finished"
        for repeat in range(1, space.seeds)
    )
    return [run for run in repeats if run.key not in runs]


def _rescues(trials: list[Trial]) -> Iterator[Run]:
    """If the trials that pruned the others have failed, the best pruned one is trained in full."""
    for ladder in dict.fromkeys(trial.first.ladder for trial in trials):
        own = [trial for trial in trials if trial.first.ladder == ladder]
        if not best_trial(own) and (runner_up := best_trial(own, "pruned")):
            yield _afresh(runner_up.first, runner_up.first.seed)


def _afresh(run: Run, seed: int) -> Run:
    return run.model_copy(
        update={"seed": seed, "prunable": False, "status": "running", "epochs": []}
    )
