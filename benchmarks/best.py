"""`best` beside AutoGluon, on the stays that `benchmarks.best_tasks` set aside.

    python -m benchmarks.best run WORK
    python -m benchmarks.best score WORK

`run` gives each task 300 seconds, and then resumes the same study up to 600, so that the longer
budget pays twice for starting and reporting. It stores the risks of each model unread. `score`
reads them once, with those of `benchmarks/best_autogluon.py`.
"""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score

from benchmarks.best_tasks import TASKS
from benchmarks.harness import RRA_RAY
from rra_ray.data.dataset import Dataset
from rra_ray.stats.bootstrap import Bootstrap

MINUTES = (5, 10)


def run(work, task):
    data, study, seconds = work / task, work / f"{task}-study", 0
    for minutes in MINUTES:
        tune = ["tune", "best", "--data", data, "--out", study]
        started = time.perf_counter()
        subprocess.run([RRA_RAY, *tune, "--set", f"budget_minutes={minutes}"], check=True)
        seconds += time.perf_counter() - started
        risks = work / f"{task}-best-{minutes}.csv"
        subprocess.run([RRA_RAY, "predict", study, data, "--out", risks], check=True)
        risks.with_suffix(".json").write_text(json.dumps({"seconds": seconds}))


def score(work, task):
    stays = Dataset(work / task).read("test", ["stay_id", "patient_id", "label"]).to_pandas()
    labels, rows = stays["label"].to_numpy(int), np.arange(len(stays))
    bootstrap, peer = Bootstrap(stays["patient_id"]), None
    for name in ("autogluon", *(f"best-{minutes}" for minutes in MINUTES)):
        file = work / f"{task}-{name}.csv"
        table = pd.read_csv(file, dtype={"stay_id": str}, index_col="stay_id")
        risks = table.loc[stays["stay_id"], "risk"].to_numpy()
        auc, resampled = roc_auc_score(labels, risks), bootstrap.auc(rows, labels, risks)
        peer = peer or (auc, resampled)
        low, high = np.quantile(resampled - peer[1], [0.025, 0.975])
        yield {
            "task": task,
            "model": name,
            "seconds": round(json.loads(file.with_suffix(".json").read_text())["seconds"]),
            "AUC": auc,
            "AUPRC": average_precision_score(labels, risks),
            "AUC less AutoGluon's": auc - peer[0],
            "low": low,
            "high": high,
        }


if __name__ == "__main__":
    action, work, tasks = sys.argv[1], Path(sys.argv[2]), sys.argv[3:] or TASKS
    if action == "run":
        for task in tasks:
            run(work, task)
    else:
        table = pd.DataFrame([row for task in tasks for row in score(work, task)])
        print(table.round(4).to_string(index=False))
