"""How the first trial of each variant of `best` does away from where it was trained.

    python -m benchmarks.best_transfer DATA WORK

WORK is that of `benchmarks.best_tasks`, of which only development stays are read. DATA holds
eicu-demo. Each figure is an AUC from one seed; with two groups of units, the mean of both ways.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import roc_auc_score

import rra_ray
from benchmarks.harness import Setup, scratch
from rra_ray.config.space_file import load_space
from rra_ray.data.dataset import Dataset
from rra_ray.data.features import encode
from rra_ray.data.folds import Fold
from rra_ray.training.learner import load_predictor

EICU_HOURS, STOPPING_SHARE = 24, 0.2


def train(dataset, settings, rows):
    """A network's epoch is chosen on a part of `rows`, which no kind of model is trained on."""
    setup = Setup(dataset, **settings)
    stopping = np.random.default_rng(0).random(len(rows)) < STOPPING_SHARE
    setup.folds = [Fold(rows[~stopping], rows[stopping])]
    learner, labels = setup.learner(), setup.shard.stay_index.labels[rows[stopping]]
    best_auc = best_epoch = 0
    for epoch in range(1, learner.max_epochs + 1):
        learner.train_epoch(epoch, [0])
        if (auc := roc_auc_score(labels, learner.risks(0, rows[stopping]))) > best_auc:
            best_auc, best_epoch, weights = auc, epoch, learner.export(0)
        if epoch - best_epoch >= setup.settings.train.patience:
            break
    schema = dataset.manifest.columns
    predictor = load_predictor(setup.settings, schema, weights)

    def score(stays, hours=schema.hours):
        features = encode(stays, schema.model_copy(update={"hours": hours}), setup.settings.inputs)
        return roc_auc_score(stays["label"], predictor(features))

    return score


def between_units(dataset, settings, groups):
    stays = dataset.read("development")
    return np.mean(
        [
            train(dataset, settings, np.flatnonzero(~away))(stays.filter(away))
            for away in groups(stays.to_pandas())
        ]
    )


def surgical_or_not(stays):
    surgical = stays["unit"].isin(["surgical", "cardiac surgery"]).to_numpy()
    return surgical, ~surgical


def named_units(stays):
    """Stays of neither unit are trained on both times."""
    return (stays["unit1"] == 1).to_numpy(), (stays["unit2"] == 1).to_numpy()


def to_eicu(death, settings, eicu):
    shared = {c.name for c in death.manifest.columns.channels} & {
        c.name for c in eicu.manifest.columns.channels
    }
    inputs = settings["inputs"] | {"channels": sorted(shared), "first_hours": EICU_HOURS}
    rows = np.arange(len(death.read("development", ["label"])))
    return train(death, settings | {"inputs": inputs}, rows)(eicu.read(), EICU_HOURS)


def main(data, work):
    torch.set_num_threads(1)
    death, sepsis, space = (
        Dataset(work / "death"),
        Dataset(work / "sepsis"),
        load_space("best").space,
    )
    options = {"cohort": "mortality", "channels": "rra,labs,treatments", "out": scratch() / "eicu"}
    eicu = rra_ray.prepare("eicu", data / "eicu-demo", **options)
    arms = {v: space.settings(v, space.sample(v, 0)).model_dump() for v in space.variants}
    trends = arms["lightgbm"] | {"model": arms["lightgbm"]["model"] | {"summary": "trends"}}
    arms["lightgbm, trends"] = trends
    arms["lightgbm, trends, no masks"] = trends | {"inputs": trends["inputs"] | {"masks": False}}
    print(f"{'':28} death: units, eICU; sepsis: units")
    for name, settings in arms.items():
        aucs = between_units(death, settings, surgical_or_not), to_eicu(death, settings, eicu)
        aucs += (between_units(sepsis, settings, named_units),)
        print(f"{name:28}", *(f"{auc:.3f}" for auc in aucs), flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
