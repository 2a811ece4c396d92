"""Which trials make up the final model, and how their risks are combined."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from scipy.special import expit

from rra_ray.data.features import Array
from rra_ray.parquet import read_parquet
from rra_ray.stats.calibration import logistic_slopes, safe_logit
from rra_ray.study.run import Trial
from rra_ray.study.study import Study

# Good models err alike, so free weights would mostly fit noise. This is a prior sd of 0.14.
_PULL_TO_EQUAL = 50
_MIN_SHARE_OF_LARGEST = 0.1


def candidates(study: Study) -> list[Trial]:
    """The winner, then under `final: stack` the best trial of every other variant."""
    ranked = list(study.leaders.values())
    return ranked if study.space.final == "stack" else ranked[:1]


def weighted_trials(study: Study) -> list[tuple[Trial, float]]:
    """The candidates that are worth retraining, with weights that add up to one."""
    trials = candidates(study)
    labels, risks = out_of_fold(study, trials)
    # Each seed repeats the same stays, which must not count as more evidence.
    slopes, _ = logistic_slopes(labels, safe_logit(risks).T, _PULL_TO_EQUAL * study.space.seeds)
    kept = np.flatnonzero(slopes >= _MIN_SHARE_OF_LARGEST * slopes.max())
    return [(trials[index], float(slopes[index] / slopes[kept].sum())) for index in kept]


def out_of_fold(study: Study, trials: Sequence[Trial]) -> tuple[Array, Array]:
    """Labels, and a row of validation risks for each trial, over all folds and seeds."""
    files = [[study.folder(run).predictions("validation") for run in t.runs] for t in trials]
    tables = [pa.concat_tables(map(read_parquet, own)) for own in files]
    return np.asarray(tables[0]["label"]), np.array([table["risk"] for table in tables])


def combine(weights: Sequence[float], risks: Sequence[Array]) -> Array:
    """The weighted mean of the logits."""
    if len(risks) == 1:
        return risks[0]
    return np.asarray(expit(np.array(weights) @ safe_logit(np.array(risks))))
