"""A trial's settings drawn by Optuna's TPE, from the recorded trials of its own ladder."""

from collections.abc import Iterable
from random import Random
from typing import Any

from optuna import distributions
from optuna.samplers import TPESampler
from ray.tune.search.optuna import OptunaSearch

from rra_ray.config.distribution import Distribution
from rra_ray.config.space import SearchSpace
from rra_ray.study.plan import TPE_BLIND_TRIALS
from rra_ray.study.run import Run


def suggest(space: SearchSpace, run: Run, recorded: Iterable[Run]) -> dict[str, Any]:
    search = space.searched_in(run.variant)
    ended = [
        other
        for other in recorded
        if (other.ladder, other.seed) == (run.ladder, space.seed) and not other.trains
        if other.status != "stopped"
    ]
    blind = max(TPE_BLIND_TRIALS, len(space.listed_in(run.variant)))
    if run.index < blind or not ended or space.trial_count(run.variant) < space.trials:
        return space.sample(run.variant, run.index)
    sampler = TPESampler(n_startup_trials=0, seed=Random(run.key).getrandbits(32))
    domains = {key: _domain(values) for key, values in search.items()}
    searcher = OptunaSearch(domains, metric="score", mode="max", sampler=sampler)
    # Below any AUC, and below every log loss so far, whose scores are negative.
    failed = min([0.0, *(2 * other.score for other in ended if not other.error)])
    for other in ended:
        point = {
            key: choice.index(value) if (choice := search[key].choice) else value
            for key, value in other.searched.items()
        }
        searcher.add_evaluated_point(point, failed if other.error else other.score)
    return {
        key: choice[value] if (choice := search[key].choice) else search[key].rounded(value)
        for key, value in (searcher.suggest(run.key) or {}).items()
    }


def _domain(values: Distribution) -> distributions.BaseDistribution:
    if values.choice:
        # By position, since Optuna cannot store a list as a choice.
        return distributions.CategoricalDistribution(range(len(values.choice)))
    low, high = values.extremes
    if values.integer:
        return distributions.IntDistribution(low, high)
    return distributions.FloatDistribution(low, high, log=values.loguniform is not None)
