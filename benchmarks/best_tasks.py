"""Three open tasks for `best` and its peer, each with a fifth of its patients set aside.

    python -m benchmarks.best_tasks DATA WORK

DATA holds physionet2012 (sets a and b), physionet2019 and diabetes130. WORK gains a dataset for
each task, whose test split is the part set aside, and the same stays as a table for AutoGluon.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc

import rra_ray
from examples.open_tasks import diabetes, sepsis

TASKS = ("death", "sepsis", "readmission")
SET_ASIDE = 0.2
STATISTICS = {"mean": np.nanmean, "min": np.nanmin, "max": np.nanmax, "sd": np.nanstd}


def prepare(task, data, out):
    options = {"out": out, "test_share": SET_ASIDE}
    if task == "death":
        return rra_ray.prepare("physionet2012", data / "physionet2012", channels="all", **options)
    if task == "sepsis":
        return rra_ray.from_arrays(**sepsis(data / "physionet2019/training_setA.tar.gz"), **options)
    return rra_ray.from_arrays(**diabetes(data / "diabetes130/diabetic_data.csv.gz"), **options)


def summarize(dataset):
    """What a user would give AutoGluon: the static features, and summaries of each channel."""
    stays, schema = dataset.read(), dataset.manifest.columns
    table = stays.select(["stay_id", "split", "label", *(f.name for f in schema.static)])
    hours, summaries = schema.hours, {}
    windows = {
        "all": slice(None),
        "early": slice(hours // 2),
        "late": slice(hours // 2, None),
        "end": slice(hours - hours // 6, None),
    }
    for channel in schema.channels:
        series = pc.list_flatten(stays[channel.name]).to_numpy().reshape(-1, hours)
        for window, chosen in windows.items():
            part, name = series[:, chosen], f"{channel.name}_{window}"
            with warnings.catch_warnings(action="ignore"):  # of windows with no measurement
                summaries |= {f"{name}_{s}": of(part, axis=1) for s, of in STATISTICS.items()}
            summaries[f"{name}_last"] = pd.DataFrame(part).ffill(axis=1).iloc[:, -1]
            summaries[f"{name}_count"] = np.isfinite(part).sum(1)
    return pd.concat([table.to_pandas(), pd.DataFrame(summaries)], axis=1)


if __name__ == "__main__":
    data, work = map(Path, sys.argv[1:])
    for task in TASKS:
        table = summarize(prepare(task, data, work / task))
        table.to_parquet(work / f"{task}.parquet")
        print(task, table.shape, table.groupby("split")["label"].agg(["size", "sum"]), sep="\n")
