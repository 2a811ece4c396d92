"""Rules for combining a study's finished trials, each chosen on four folds and scored on the fifth.

python -m benchmarks.ensemble STUDY...
"""

import sys

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from rra_ray import Study
from rra_ray.stats.calibration import Calibration, logistic_slopes
from rra_ray.stats.ensemble import greedy_weights
from rra_ray.study import stack


def rules(labels, logits, variants):
    aucs = pd.Series([roc_auc_score(labels, own) for own in logits.T])
    leaders, regression = aucs.groupby(variants).idxmax().to_numpy(), np.zeros(len(aucs))
    slopes = logistic_slopes(labels, logits[:, leaders], pull=50)[0]
    regression[leaders] = slopes * (slopes >= 0.1 * slopes.max())
    return {
        "the best trial": np.eye(len(aucs))[aucs.argmax()],
        "the mean of all trials": np.ones(len(aucs)),
        "a regression on each variant's best": regression,
        "greedy selection": greedy_weights(labels, logits),
    }


def compare(labels, logits, folds, variants):
    rows = []
    for fold in np.unique(folds):
        rest = folds != fold
        calibrated = np.column_stack(
            [Calibration.fit(labels[rest], own[rest]).logits(own) for own in logits.T]
        )
        for rule, weights in rules(labels[rest], calibrated[rest], variants).items():
            auc = roc_auc_score(labels[~rest], calibrated[~rest] @ weights)
            rows.append({"rule": rule, "AUC": auc, "members": np.count_nonzero(weights)})
    return pd.DataFrame(rows).groupby("rule", sort=False).mean().round(4)


if __name__ == "__main__":
    for study in map(Study, sys.argv[1:]):
        trials = [stack.OutOfFold.read(study, trial) for trial in stack.candidates(study)]
        folds = np.asarray(stack.validation_stays(study, study.winner)["fold"])
        logits = np.column_stack([own.scores.logits[: len(folds)] for own in trials])
        variants = np.array([own.trial.first.variant for own in trials])
        labels = trials[0].scores.labels[: len(folds)]
        print(study.path, compare(labels, logits, folds, variants), sep="\n")
