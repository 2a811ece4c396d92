"""The final model on PhysioNet 2012's set b, trained on set a: averaged folds against retraining.

python -m benchmarks.calibration FOLDER_OF_THE_SETS
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import scratch
from rra_ray import prepare
from rra_ray.stats.calibration import Calibration, safe_logit
from rra_ray.stats.metrics import Ranking
from rra_ray.study.final_model import read_card
from rra_ray.study.scoring import score_final
from tests.commands.building import build_study

SMALL = {"fusion": "concat", "layers": 1, "width": 16, "heads": 2, "hours_per_token": 8}
VARIANTS = {
    "logistic": {"model": {"kind": "logistic", "summary": "windows", "c": 0.01}},
    "random_forest": {"model": {"kind": "random_forest", "summary": "windows", "trees": 100}},
    "lightgbm": {"model.kind": "lightgbm"},
    "lstm, barely trained": {"model.kind": "lstm", "train.lr": 5e-5},
    "lstm": {"model.kind": "lstm"},
    "smtaformer": {"model": SMALL},
    "tandem": {"model": {"kind": "tandem", "dropout": 0.2, "hours_per_token": 4}},
}
STUDIES = {name: [name] for name in VARIANTS} | {"stack": ["lightgbm", "smtaformer", "tandem"]}
TRAIN = {"max_epochs": 12, "patience": 4, "batch_size": 128, "lr": 3e-3}


def rows(sets):
    a, b = (prepare("physionet2012", sets / f"set-{s}.tar.gz", out=scratch()) for s in "ab")
    stays = b.read()
    labels = np.asarray(stays["label"])
    for name, members in STUDIES.items():
        path, variants = scratch(), {member: VARIANTS[member] for member in members}
        for refit in (False, True):
            study = build_study(
                path, a, variants=variants, train=TRAIN, folds=5, final="stack", refit=refit
            )
            card = read_card(study)
            risks = score_final(study, card, stays)
            own = study.predictions.merge(study.folds[study.folds.trial == card.trial])
            yield {
                "model": name,
                "refit": refit,
                "auc": Ranking(labels, risks).auc,
                "brier": np.mean((risks - labels) ** 2),
                "slope": Calibration.fit(labels, safe_logit(risks)).slope,
                "mean risk / rate": risks.mean() / labels.mean(),
                "flagged": np.mean(risks >= card.threshold),
                "by folds": np.mean(own.risk >= own.threshold),
            }


if __name__ == "__main__":
    table = pd.DataFrame(rows(Path(sys.argv[1])))
    print(table.round(4).to_string(index=False))
    print(table.drop(columns="model").groupby("refit").mean().round(4))
