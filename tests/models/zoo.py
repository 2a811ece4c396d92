"""Every model, small, and the few calls that the contract makes on each."""

import numpy as np
import pandas as pd
import torch

from rra_ray.config.kinds import KINDS
from rra_ray.config.model import FUSIONS, STATIC_ENCODERS, TEMPORAL_ENCODERS, ModelSettings
from rra_ray.training.distributed import DistContext
from rra_ray.training.lockstep import Lockstep
from tests.helpers import TINY, load_shard, make_job

OWN = "examples.own_parts"
SMALL = TINY | {"filters": 4, "units": 8, "code_width": 4, "trees": 8, "min_leaf": 5}
# Each part once: the default parts come with the kind, and `concat` with the encoders.
_CHANGES = {
    **{f"fusion-{name}": {"fusion": name} for name in FUSIONS if name not in ("dsaf", "concat")},
    **{f"static-{name}": {"static": name, "temporal": "cnn"} for name in STATIC_ENCODERS[1:]},
    **{
        f"{name}-{'each' if each else 'shared'}": {
            "temporal": name,
            "per_channel": each,
            "fusion": "concat",
        }
        for name in TEMPORAL_ENCODERS
        for each in (False, True)
    },
    "mixed": {"continuous": "gru", "discrete": "cnn", "layers": 2, "fusion": "cgrn"},
    **{name: {"kind": name} for name in KINDS},
    "tandem": {"kind": "tandem", "hours_per_token": 5},
    "pooled-hours": {"hours_per_token": 5, "fusion": "concat"},
    "logistic-measured": {"kind": "logistic", "summary": "measured", "c": 0.01},
    "lightgbm-course": {"kind": "lightgbm", "summary": "course"},
    "lightgbm-trends": {
        "kind": "lightgbm",
        "summary": "trends",
        "random_splits": True,
        "min_leaf": 1,
    },
    "logistic-l1-rich": {"kind": "logistic", "penalty": "l1", "summary": "rich"},
    "svm-l1-windows": {"kind": "svm", "penalty": "l1", "summary": "windows", "c": 0.05},
    "own-network": {"kind": f"{OWN}:MeanAndLast", "options": {"hidden": 12}},
    "own-parts": {
        "static": f"{OWN}:NormedStatic",
        "temporal": f"{OWN}:Recency",
        "fusion": f"{OWN}:StaticGate",
    },
}
MODELS = {name: SMALL | changes for name, changes in _CHANGES.items()}
CLASSICAL = [name for name, model in MODELS.items() if ModelSettings(**model).classical]
NETWORKS = [name for name in MODELS if name not in CLASSICAL]
ALL_INPUTS = {"masks": True, "codes": True}
_SHARDS = {}


def job_for(name, dataset, folder, *, model=None, **options):
    defaults = {"folds": 2, "max_epochs": 1, "batch_size": 64, "inputs": ALL_INPUTS}
    return make_job(dataset, folder, model=MODELS[name] | (model or {}), **defaults | options)


def train(dataset, job, dist=None, rows=slice(None)):
    """The finished run."""
    dist = dist or DistContext()
    key = dataset.path, job.settings.inputs, dist, str(rows)
    if key not in _SHARDS:
        _SHARDS[key] = load_shard(dataset, job, dist, rows)
    run = Lockstep(job, _SHARDS[key], dist)
    while not run.step().finished:
        pass
    dist.wait()
    return run


def validation_risks(job):
    return pd.read_parquet(job.folder.predictions("validation")).set_index("stay_id")


def tiny_batch(shard):
    """Four positive and four negative stays."""
    labels = shard.labels.numpy()
    return torch.from_numpy(np.concatenate([np.flatnonzero(labels == v)[:4] for v in (0, 1)]))
