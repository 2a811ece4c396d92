import torch

from rra_ray.config.train import TrialSettings
from rra_ray.data.features import encode
from rra_ray.data.folds import FoldPlan, StayIndex
from rra_ray.training.distributed import DistContext, Shard
from rra_ray.training.job import Job, RunFolder

TINY = {"width": 8, "heads": 2, "layers": 1}


def tensors(dataset, settings, stays=None):
    table = dataset.read("development").slice(0, stays)
    return encode(table, dataset.manifest.columns, settings.inputs).map(torch.from_numpy)


def make_job(dataset, folder, *, model=TINY, folds=3, seed=0, inputs=None, **train):
    settings = TrialSettings(model=model, train=train, inputs=inputs or {})
    plan = FoldPlan(folds, 0) if isinstance(folds, int) else folds
    return Job(settings, dataset.manifest.columns, seed, plan, RunFolder(folder))


def load_shard(dataset, job, dist=None, rows=slice(None)):
    stays = dataset.read("development")
    return Shard.load(
        stays[rows], StayIndex(stays), job.schema, job.settings.inputs, dist or DistContext()
    )
