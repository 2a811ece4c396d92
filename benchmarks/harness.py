"""What the benchmarks share: data, the peer's view of it, and side-by-side timing."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import torch
from torch.utils.data import DataLoader, TensorDataset

from rra_ray.config.train import TrialSettings
from rra_ray.data.folds import FoldPlan, StayIndex
from rra_ray.data.prepare import prepare
from rra_ray.models.inputs import Scaler
from rra_ray.training.distributed import DistContext, Shard
from rra_ray.training.job import Job, RunFolder
from rra_ray.training.learner import build_learner

RRA_RAY = Path(sys.executable).with_name("rra-ray")
SCRATCH = tempfile.TemporaryDirectory()


def scratch():
    return Path(tempfile.mkdtemp(dir=SCRATCH.name))


def simulate(stays, **options):
    return prepare("simulated", out=scratch() / "data", stays=stays, **options)


class Setup:
    """One configuration on a dataset's development stays, for rra-ray and for a peer."""

    def __init__(self, dataset, *, folds=5, seed=0, device="cpu", **settings):
        stays, schema = dataset.read("development"), dataset.manifest.columns
        self.settings, self.dist = TrialSettings(**settings), DistContext(torch.device(device))
        self.job = Job(self.settings, schema, seed, FoldPlan(folds, seed), RunFolder(scratch()))
        self.shard = Shard.load(stays, StayIndex(stays), schema, self.settings.inputs, self.dist)
        self.folds = self.shard.stay_index.folds(self.job.folds)
        self.layout = Scaler(schema, self.settings.inputs).layout

    def learner(self):
        return build_learner(self.job, self.folds, self.shard, self.dist)

    def tensors(self, fold, rows):
        """Static inputs, series and labels on the CPU, scaled by the fold's training stays."""
        features = self.shard.features.map(lambda part: part.cpu())
        scaler = Scaler(self.job.schema, self.settings.inputs)
        scaler.fit(scaler.moments(features, torch.from_numpy(fold.train)))
        inputs = scaler(features.take(rows))
        return inputs.static_BS, inputs.series_BTF, self.shard.labels.cpu()[rows]

    def loader(self, fold):
        return DataLoader(
            TensorDataset(*self.tensors(fold, fold.train)),
            batch_size=self.settings.train.batch_size,
            shuffle=True,
            pin_memory=self.dist.device.type == "cuda",
        )


def side_by_side(contenders, repeats=3, warm_up=1, *, synchronize=True):
    """Median seconds of each named function, taking turns so that drift hits all alike."""
    seconds = {name: [] for name in contenders}
    for _ in range(warm_up + repeats):
        for name, work in contenders.items():
            started = time.perf_counter()
            work()
            if synchronize and torch.cuda.is_initialized():
                torch.cuda.synchronize()
            seconds[name].append(time.perf_counter() - started)
    return {name: statistics.median(own[warm_up:]) for name, own in seconds.items()}
