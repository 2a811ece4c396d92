"""Which trials make up the final model, and their fold models' logits on one scale."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from rra_ray.data.features import Array
from rra_ray.stats.calibration import (
    Calibration,
    Scores,
    calibrate_folds,
    logistic_slopes,
    pooled,
    safe_logit,
)
from rra_ray.study.run import Trial
from rra_ray.study.study import Study

# Good models err alike, so free weights would mostly fit noise. This is a prior sd of 0.14.
_PULL_TO_EQUAL = 50
_MIN_SHARE_OF_LARGEST = 0.1


@dataclass(frozen=True)
class OutOfFold:
    """A trial's fold models, seed by seed, on their validation stays."""

    trial: Trial
    folds: list[pd.DataFrame]
    calibrations: list[Calibration]
    """For each fold. They leave the logits an sd of 1, so that trials' weights compare."""
    scores: Scores

    @classmethod
    def read(cls, study: Study, trial: Trial) -> Self:
        folds = [fold for run in trial.runs for fold in study.validation_folds(run)]
        raw = [Scores(f["label"].to_numpy(), safe_logit(f["risk"].to_numpy())) for f in folds]
        calibrations = calibrate_folds(raw)
        standard = Calibration.standardising(pooled(raw, calibrations).logits)
        calibrations = [own.then(standard.slope, standard.intercept) for own in calibrations]
        return cls(trial, folds, calibrations, pooled(raw, calibrations))


def candidates(study: Study) -> list[Trial]:
    """The winner, then under `final: stack` the best trial of every other variant."""
    ranked = list(study.leaders.values())
    return ranked if study.space.final == "stack" else ranked[:1]


def weighted_trials(study: Study) -> tuple[list[OutOfFold], Array]:
    """The candidates that add something, and weights that add up to one."""
    trials = [OutOfFold.read(study, trial) for trial in candidates(study)]
    spreads = np.array([Calibration.fit(*own.scores).slope for own in trials])
    calibrated_NM = spreads * np.column_stack([own.scores.logits for own in trials])
    # Each seed repeats the same stays, which must not count as more evidence.
    pull = _PULL_TO_EQUAL * study.space.seeds
    slopes = spreads * logistic_slopes(trials[0].scores.labels, calibrated_NM, pull)[0]
    kept = np.flatnonzero(slopes >= _MIN_SHARE_OF_LARGEST * slopes.max())
    return [trials[index] for index in kept], slopes[kept] / slopes[kept].sum()


def combined(trials: Sequence[OutOfFold], weights: Array) -> Scores:
    return Scores(trials[0].scores.labels, weights @ [own.scores.logits for own in trials])
