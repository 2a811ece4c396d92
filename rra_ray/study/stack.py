"""Which trials make up the final model, and their fold models' logits on one scale."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np
import pyarrow as pa

from rra_ray.data.features import Array
from rra_ray.parquet import read_parquet
from rra_ray.stats.calibration import Calibration, Scores, calibrate_folds, pooled, safe_logit
from rra_ray.stats.ensemble import greedy_weights
from rra_ray.storage import Location
from rra_ray.study.records import are_whole, read_weights
from rra_ray.study.run import Trial, group_trials
from rra_ray.study.study import Study

Weights = Mapping[str, float]
"""By trial. They add up to one."""
MAX_WEIGHED = 100


@dataclass(frozen=True)
class OutOfFold:
    """A trial's fold models, seed by seed, on their validation stays."""

    trial: Trial
    risks: list[Array]
    """For each fold model, as it gave them."""
    calibrations: list[Calibration]
    """For each fold model. They leave the logits an sd of 1, so that trials' weights compare."""
    scores: Scores

    @classmethod
    def read(cls, study: Study, trial: Trial) -> Self:
        risks, raw = [], []
        for run in trial.runs:
            stays = read_parquet(study.folder(run).predictions("validation"))
            fold_of, labels, own = (np.asarray(stays[name]) for name in ("fold", "label", "risk"))
            for fold in range(study.space.folds):
                risks.append(own[fold_of == fold])
                raw.append(Scores(labels[fold_of == fold], safe_logit(risks[-1])))
        calibrations = calibrate_folds(raw)
        standard = Calibration.standardising(pooled(raw, calibrations).logits)
        calibrations = [own.then(standard.slope, standard.intercept) for own in calibrations]
        return cls(trial, risks, calibrations, pooled(raw, calibrations))

    def by_fold(self, values: Array) -> list[Array]:
        """Splits what is in the order of `scores`."""
        return np.split(values, np.cumsum([len(own) for own in self.risks])[:-1])


@dataclass(frozen=True)
class Selection:
    trials: dict[str, OutOfFold]
    weights: Weights
    """The trial with the best validation score comes first."""
    fold_weights: tuple[Weights, ...] = ()
    """For each fold, what the same selection gives without that fold's stays."""

    @property
    def scores(self) -> Scores:
        """Out of fold, for the selection too if it has `fold_weights`."""
        first, each = next(iter(self.trials.values())), self.fold_weights or (self.weights,)
        parts = {name: own.by_fold(own.scores.logits) for name, own in self.trials.items()}
        logits = [
            np.sum([w * parts[name][fit] for name, w in each[fit % len(each)].items()], 0)
            for fit in range(len(first.risks))
        ]
        return Scores(first.scores.labels, np.concatenate(logits))


def validation_stays(study: Study, trial: Trial) -> pa.Table:
    """With their folds, in the order of one seed's `scores`."""
    return read_parquet(study.folder(trial.first).predictions("validation")).sort_by("fold")


def fold_files(study: Study, trial: Trial) -> list[Location]:
    return [study.folder(run).weights(f) for run in trial.runs for f in range(study.space.folds)]


def candidates(study: Study) -> list[Trial]:
    """The winner, then under `final: stack` every other finished trial, by validation score."""
    if study.space.final == "best":
        return list(study.leaders.values())[:1]
    trials = group_trials(run for run in study.runs.values() if run.outer_fold is None).values()
    return sorted((own for own in trials if own.status == "finished"), key=lambda own: -own.score)


def select(study: Study) -> Selection:
    trials = {own.first.trial: OutOfFold.read(study, own) for own in _weighed(study)}
    if len(trials) == 1:
        return Selection(trials, dict.fromkeys(trials, 1.0))
    # The model averages its seeds, which repeat the same stays and are no further evidence.
    first, seeds = next(iter(trials.values())), len(next(iter(trials.values())).trial.runs)
    logits_NM = np.column_stack(
        [own.scores.logits.reshape(seeds, -1).mean(0) for own in trials.values()]
    )
    labels, folds = first.scores.labels[: len(logits_NM)], range(study.space.folds)
    fold_of = np.repeat(folds, [len(first.risks[fold]) for fold in folds])
    fits = [Calibration.fit(labels, column) for column in logits_NM.T]
    calibrated_NM = np.column_stack(list(map(Calibration.logits, fits, logits_NM.T)))

    def weights_on(rows: Array) -> Weights:
        slopes = greedy_weights(labels[rows], calibrated_NM[rows]) * [own.slope for own in fits]
        shares = zip(trials, (slopes / slopes.sum()).tolist(), strict=True)
        return {name: share for name, share in shares if share}

    each = tuple(weights_on(fold_of != fold) for fold in folds)
    return Selection(trials, weights_on(fold_of >= 0), each)


def _weighed(study: Study) -> Sequence[Trial]:
    """The candidates that still have their fold models; of very many, each variant's best."""
    ranked, seen, place = candidates(study), Counter[str](), {}
    for trial in ranked:
        place[trial.first.trial] = seen[trial.first.variant]
        seen[trial.first.variant] += 1

    def is_usable(trial: Trial) -> bool:
        # A variant's best trial is needed anyway, so its loss must be reported.
        return place[trial.first.trial] == 0 or are_whole(fold_files(study, trial), read_weights)

    by_turns = sorted(ranked, key=lambda trial: place[trial.first.trial])
    kept = {trial.first.trial for trial in islice(filter(is_usable, by_turns), MAX_WEIGHED)}
    return [trial for trial in ranked if trial.first.trial in kept]
