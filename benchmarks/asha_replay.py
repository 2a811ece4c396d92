"""What ASHA would have kept and saved, replayed on a study that ran without it.

python -m benchmarks.asha_replay STUDY
"""

import itertools
import random
import sys
from statistics import fmean

from rra_ray import Study
from rra_ray.config.space import Asha
from rra_ray.search.ladders import Ladders
from rra_ray.study.verdicts import is_rung

ORDERS = 200


def replay(space, runs):
    """Trials arrive one after another. Returns the best finished score, and the epochs run."""
    ladders, ended = Ladders(space.asha), []
    for run in runs:
        rungs = (epoch for epoch in range(1, len(run.epochs)) if is_rung(space.asha, epoch))
        if rung := next((rung for rung in rungs if not ladders.keeps(run, rung, ended)), None):
            ended.append(run.model_copy(update={"status": "pruned", "epochs": run.epochs[:rung]}))
        else:
            ended.append(run)
    best = max(run.score for run in ended if run.status == "finished")
    return best, sum(len(run.epochs) for run in ended)


def main(study):
    assert study.space.asha is None, "run the study with --set asha=null"
    finished = [run for run in study.runs.values() if run.status == "finished"]
    ladders = [[run for run in finished if run.variant == name] for name in study.space.variants]
    print("grace factor  winner kept  mean AUC lost  most lost  epochs saved")
    for factor, grace in itertools.product((2, 3), (1, 2, 4, 6, 8, 12)):
        asha = Asha(grace_epochs=grace, reduction_factor=factor)
        space, shuffler = study.space.model_copy(update={"asha": asha}), random.Random(0)
        lost, saved = [], []
        for runs in ladders * ORDERS:
            best, spent = replay(space, shuffler.sample(runs, len(runs)))
            lost.append(max(run.score for run in runs) - best)
            saved.append(1 - spent / sum(len(run.epochs) for run in runs))
        print(
            f"{grace:5} {factor:6} {lost.count(0) / len(lost):12.0%} {fmean(lost):14.4f} "
            f"{max(lost):10.4f} {fmean(saved):13.0%}"
        )


if __name__ == "__main__":
    main(Study(sys.argv[1]))
