"""AutoGluon on the tables of `benchmarks.best_tasks`, in an environment of its own.

    pip install 'autogluon.tabular[lightgbm,catboost,xgboost]==1.6.3' torch pyarrow
    python benchmarks/best_autogluon.py WORK death sepsis readmission

It writes its risks for the stays set aside, and does not score them: `benchmarks.best` does.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from autogluon.tabular import TabularPredictor

SECONDS = 600


def run(work, task):
    table = pd.read_parquet(work / f"{task}.parquet").set_index("stay_id")
    development = table.pop("split") == "development"
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        predictor = TabularPredictor("label", eval_metric="roc_auc", path=folder).fit(
            table[development].reset_index(drop=True),
            presets="best_quality",
            time_limit=SECONDS,
            # With two cores, it fits more models in turn than side by side or in layers.
            num_bag_folds=5,
            num_stack_levels=0,
            dynamic_stacking=False,
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
        )
        seconds = time.perf_counter() - started
        risks = predictor.predict_proba(table[~development].drop(columns="label"))
        validation = predictor.leaderboard().set_index("model")["score_val"].to_dict()
    risks.iloc[:, 1].rename("risk").to_csv(work / f"{task}-autogluon.csv")
    record = {"seconds": seconds, "validation_auc": validation}
    (work / f"{task}-autogluon.json").write_text(json.dumps(record, indent=1))


if __name__ == "__main__":
    for task in sys.argv[2:]:
        run(Path(sys.argv[1]), task)
