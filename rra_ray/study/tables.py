"""`trials.csv`, `folds.csv` and `predictions.parquet`, derived afresh from the trials' files."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from rra_ray.config.objective import Objective
from rra_ray.parquet import read_parquet
from rra_ray.stats.metrics import METRICS, log_losses, metrics
from rra_ray.storage import write_atomically
from rra_ray.study.run import Run, Trial, group_trials
from rra_ray.study.spreadsheet import csv_text
from rra_ray.study.study import Study

SPLITS = ("validation", "outer", "test")
_TEXT = pa.dictionary(pa.int32(), pa.string())
_PREDICTIONS = pa.schema(
    {
        "trial": _TEXT,
        "seed": pa.int64(),
        "fold": pa.int64(),
        "split": _TEXT,
        "stay_id": pa.string(),
        "patient_id": pa.string(),
        "label": pa.int8(),
        "risk": pa.float64(),
    }
)


def write_tables(study: Study) -> None:
    """Trials that are still under way are left out."""
    variants = list(study.space.variants)
    trials = [t for t in group_trials(study.runs.values()).values() if t.status != "running"]
    trials.sort(key=lambda trial: variants.index(trial.first.variant))
    folds: list[dict[str, Any]] = []
    schema = _PREDICTIONS.with_metadata({"label_name": study.label})
    with pq.ParquetWriter(sink := pa.BufferOutputStream(), schema) as predictions:
        for run in (run for trial in trials if _is_scored(trial) for run in trial.runs):
            files = {split: study.folder(run).predictions(split) for split in SPLITS}
            needed = {s: file for s, file in files.items() if s == "validation" or file.exists()}
            scored = {split: read_parquet(file) for split, file in needed.items()}
            for split, table in scored.items():
                predictions.write_table(_labelled(table, run, split))
            folds += _fold_rows(study, run, scored)
    write_atomically(study.files.predictions, bytes(sink.getvalue()))
    searched = sorted({key for variant in variants for key in study.space.searched_in(variant)})
    outer = ["outer_fold"] if study.space.outer_folds else []
    objective = study.space.objective
    scores, measures = (dict.fromkeys([*own, objective.value]) for own in (["auc"], METRICS))
    ending = ["status", "epochs", "seconds", *scores, "parameters", "error"]
    frames = {
        study.files.folds_table: pd.DataFrame(
            folds, columns=["trial", "variant", "seed", "fold", "split", *measures]
        ),
        study.files.trials_table: pd.DataFrame(
            [_trial_row(trial, objective) for trial in trials],
            columns=["trial", "variant", *outer, *searched, *ending],
            dtype=object,
        ),
    }
    for file, frame in frames.items():
        write_atomically(file, csv_text(frame.assign(label_name=study.label)))


def _is_scored(trial: Trial) -> bool:
    return trial.status in ("finished", "pruned")


def _labelled(table: pa.Table, run: Run, split: str) -> pa.Table:
    constants = {"trial": run.trial, "seed": run.seed, "split": split}
    for name, value in constants.items():
        table = table.append_column(name, pa.repeat(value, len(table)))
    return table.select(_PREDICTIONS.names).cast(_PREDICTIONS)


def _fold_rows(study: Study, run: Run, scored: dict[str, pa.Table]) -> Iterator[dict[str, Any]]:
    """A fold's threshold is chosen on its validation stays, and kept for the other splits."""
    thresholds = dict.fromkeys(range(study.space.folds), study.settings(run).train.threshold)
    names = {"trial": run.trial, "variant": run.variant, "seed": run.seed}
    for split, table in scored.items():
        fold_of, labels, risks = (np.asarray(table[name]) for name in ("fold", "label", "risk"))
        for fold, threshold in thresholds.items():
            values = metrics(labels[fold_of == fold], risks[fold_of == fold], threshold)
            thresholds[fold] = values["threshold"]
            if study.space.objective is Objective.LOG_LOSS:
                losses = log_losses(labels, risks, run.logit_shift(fold))
                values["log_loss"] = float(losses[fold_of == fold].mean())
            yield names | {"fold": fold, "split": split} | values


def _trial_row(trial: Trial, objective: Objective) -> dict[str, Any]:
    first = trial.first
    epochs = [epoch for run in trial.runs for epoch in run.epochs]
    return first.searched | {
        "trial": first.trial,
        "variant": first.variant,
        "outer_fold": first.outer_fold,
        "status": trial.status,
        "epochs": len(epochs),
        "seconds": round(sum(epoch.seconds for epoch in epochs), 3),
        "auc": trial.auc if _is_scored(trial) else None,
        objective.value: objective.sign * trial.score if _is_scored(trial) else None,
        "parameters": epochs[0].parameters if epochs else None,
        "error": next((run.error for run in trial.runs if run.error), None),
    }
