"""Which runs a study still needs, worked out from its records alone."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from rra_ray.config.space import SearchSpace
from rra_ray.study.run import Run, Trial, best_trial, group_trials

TPE_BLIND_TRIALS = 4
"""How many of a ladder's trials start at random, and how many may run at once under TPE."""


def next_runs(space: SearchSpace, runs: Mapping[str, Run]) -> list[Run]:
    """What is next: the search, then repeats with further seeds, then rescues, then none."""
    under_way = [run for run in runs.values() if run.status == "running"]
    new = [run for run in planned_runs(space) if run.key not in runs]
    limit = index_limit(space, runs.values())
    trials = list(group_trials(runs.values()).values())
    return (
        under_way + [run for run in new if run.index < limit]
        or [run for run in _repeats(space, trials) if run.key not in runs]
        or list(_rescues(trials))
    )


def has_runs_left(space: SearchSpace, runs: Mapping[str, Run]) -> bool:
    """A run that broke off counts, since the next command tries it again."""
    return bool(next_runs(space, runs)) or any(run.retry for run in runs.values())


def planned_runs(space: SearchSpace) -> Iterator[Run]:
    """Variants take turns, so that a study cut short has treated them alike."""
    counts = {variant: space.trial_count(variant) for variant in space.variants}
    for index in range(max(counts.values())):
        for outer_fold in (None, *range(space.outer_folds or 0)):
            for variant in (variant for variant, count in counts.items() if index < count):
                yield Run(variant=variant, index=index, outer_fold=outer_fold, seed=space.seed)


def index_limit(space: SearchSpace, runs: Collection[Run]) -> float:
    """Once the time budget is spent, only the turn that has begun is completed."""
    if space.budget_minutes is None or busy_seconds(runs) < 60 * space.budget_minutes:
        return float("inf")
    return 1 + max(run.index for run in runs)


def busy_seconds(runs: Iterable[Run]) -> float:
    """Wall time during which any trial was training, over all the commands that ran the study."""
    spans = sorted((e.ended_at - e.seconds, e.ended_at) for run in runs for e in run.epochs)
    total = covered = 0.0
    for start, end in spans:
        total += max(0.0, end - max(start, covered))
        covered = max(covered, end)
    return total


def _repeats(space: SearchSpace, trials: list[Trial]) -> Iterator[Run]:
    for trial in trials:
        if trial.status == "finished":
            for repeat in range(1, space.seeds):
                yield _afresh(trial.first, space.seed + repeat)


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
