"""The usual recipes for a search, in plain PyTorch, with lockstep folds and a ladder a variant.

python -m benchmarks.search_peers optuna|tune DATASET FOLDER    (benchmarks.search runs this)

They stop at the table: they write no checkpoints or predictions, and retrain nothing.
"""

import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import roc_auc_score
from torch.utils.data import DataLoader, TensorDataset

from benchmarks.harness import Setup
from benchmarks.pairing import paired_model, paired_order
from benchmarks.plain import train_epoch
from rra_ray.config.space_file import load_space
from rra_ray.data.dataset import Dataset
from rra_ray.study.plan import planned_runs

CORES = 2
REDUCED = {"folds": 3, "trials": 3, "train.max_epochs": 8, "asha.grace_epochs": 2}
REDUCED["seed"] = int(os.environ.get("SEED", "0"))
SPACE = load_space("fusion", REDUCED).space
TRIALS = [(run.variant, run.index) for run in planned_runs(SPACE)]


@cache
def load(dataset):
    return scaled(Setup(Dataset(dataset), folds=SPACE.folds, seed=SPACE.seed))


def scaled(setup):
    """The layout, and each fold's ready-scaled training and validation tensors."""
    folds = [(setup.tensors(f, f.train), setup.tensors(f, f.validation)) for f in setup.folds]
    return setup.layout, folds


def epochs(variant, index, layout, folds):
    settings = SPACE.settings(variant, SPACE.sample(variant, index))
    return ({"variant": variant} | row for row in plain_epochs(settings, layout, folds))


def plain_epochs(settings, layout, folds):
    """After each epoch of all folds, the mean of their best validation AUCs so far."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    models = [paired_model(settings.model, layout, SPACE.seed, f) for f in range(len(folds))]
    optimizers = [torch.optim.Adam(m.parameters(), settings.train.lr, fused=True) for m in models]
    best, seconds = np.zeros(len(folds)), 0.0
    for epoch in range(1, 1 + settings.train.max_epochs):
        started = time.perf_counter()
        for fold, (train, (static, series, labels)) in enumerate(folds):
            order = paired_order(train[-1], settings.train, SPACE.seed, fold, epoch)
            batches = DataLoader(TensorDataset(*train), settings.train.batch_size, sampler=order)
            train_epoch(models[fold], optimizers[fold], batches)
            with torch.no_grad():
                logits = map(models[fold].eval(), static.split(32), series.split(32))
                best[fold] = max(best[fold], roc_auc_score(labels, torch.cat(list(logits))))
        seconds += time.perf_counter() - started
        yield {
            "layers": settings.model.layers,
            "epochs": epoch,
            "auc": best.mean(),
            "seconds": seconds,
        }


def optuna_study(folder, variant):
    import optuna
    from optuna.storages.journal import JournalFileBackend, JournalStorage

    return optuna.create_study(
        study_name=variant,
        storage=JournalStorage(JournalFileBackend(str(folder / "optuna.log"))),
        direction="maximize",
        pruner=optuna.pruners.SuccessiveHalvingPruner(
            SPACE.asha.grace_epochs, SPACE.asha.reduction_factor
        ),
        load_if_exists=True,
    )


def optuna_trial(dataset, folder, variant, index):
    import optuna

    rows = []

    def objective(trial):
        for row in epochs(variant, index, *load(dataset)):
            rows.append(row)
            trial.report(row["auc"], row["epochs"])
            if trial.should_prune():
                raise optuna.TrialPruned
        return row["auc"]

    optuna_study(folder, variant).optimize(objective, n_trials=1)
    return rows[-1]


def with_optuna(dataset, folder):
    with ProcessPoolExecutor(CORES, get_context("fork")) as pool:
        return list(pool.map(partial(optuna_trial, dataset, folder), *zip(*TRIALS, strict=True)))


def with_tune(dataset, folder):
    import ray
    from ray import tune
    from ray.tune.schedulers import ASHAScheduler, FIFOScheduler

    class LadderForEachVariant(FIFOScheduler):
        def __init__(self):
            super().__init__()
            self.ladders = {
                variant: ASHAScheduler(
                    "epochs",
                    "auc",
                    "max",
                    max_t=SPACE.train.max_epochs,
                    grace_period=SPACE.asha.grace_epochs,
                    reduction_factor=SPACE.asha.reduction_factor,
                )
                for variant in SPACE.variants
            }

        def on_trial_add(self, controller, trial):
            self.ladders[trial.config["trial"][0]].on_trial_add(controller, trial)

        def on_trial_result(self, controller, trial, result):
            return self.ladders[result["variant"]].on_trial_result(controller, trial, result)

    def trainable(config, data):
        from benchmarks.search_peers import epochs

        for row in epochs(*config["trial"], *data):
            tune.report(row)

    ray.init(address="local", include_dashboard=False, num_cpus=CORES)
    results = tune.Tuner(
        tune.with_parameters(trainable, data=load(dataset)),
        param_space={"trial": tune.grid_search(TRIALS)},
        tune_config=tune.TuneConfig(scheduler=LadderForEachVariant(), reuse_actors=True),
        run_config=tune.RunConfig(storage_path=str(folder), verbose=0),
    ).fit()
    assert not results.errors
    return [result.metrics for result in results]


if __name__ == "__main__":
    recipe, dataset, folder = sys.argv[1], sys.argv[2], Path(sys.argv[3])
    rows = {"optuna": with_optuna, "tune": with_tune}[recipe](dataset, folder)
    columns = ["variant", "layers", "epochs", "auc", "seconds"]
    pd.DataFrame(rows)[columns].to_csv(folder / "trials.csv", index=False)
