"""Each variant's best trial, as mean and standard deviation over its folds."""

import pandas as pd

from rra_ray.config.space import Published
from rra_ray.parquet import read_parquet
from rra_ray.stats.metrics import METRICS
from rra_ray.study.run import Trial
from rra_ray.study.study import Study


def published_figures(study: Study, variant: str) -> Published | None:
    """A paper's figures for the variant, if this study ran on the cohort that they belong to."""
    published, ours = study.space.variants[variant].published, study.manifest
    applies = published and (published.source, published.cohort) == (ours.source, ours.cohort)
    return published if applies else None


def best_trials_table(study: Study) -> pd.DataFrame:
    """Indexed by variant, best validation AUC first, with the columns METRIC and METRIC_sd."""
    rows, folds = {}, study.folds[study.folds["split"] == "validation"]
    for variant, trial in study.leaders.items():
        own = folds.loc[folds["trial"] == trial.first.trial, list(METRICS)]
        rows[variant] = own.mean().to_dict() | own.std().add_suffix("_sd").to_dict()
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("variant")


def always_no_accuracy(study: Study, trial: Trial) -> float:
    """What answering "no" for every validation stay scores, averaged over folds as accuracy is."""
    stays = read_parquet(study.folder(trial.first).predictions("validation")).to_pandas()
    return 1 - float(stays.groupby("fold")["label"].mean().mean())


def outcome_words(study: Study) -> str:
    """What every output says that the risks are of."""
    return f"{study.label} (SIMULATED data)" if study.manifest.simulated else study.label
