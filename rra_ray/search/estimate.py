"""A dry run's estimate of time, from a few steps of a few trials on this machine."""

import tempfile
import time
from pathlib import Path
from statistics import fmean

import torch

from rra_ray.config.space import SearchSpace
from rra_ray.config.train import TrialSettings
from rra_ray.data.dataset import Dataset
from rra_ray.data.folds import INDEX_COLUMNS, FoldPlan, StayIndex
from rra_ray.models.build import is_classical
from rra_ray.search.placement import Node, Placement, spread
from rra_ray.search.request import Preview, Request
from rra_ray.study.budget import read_account
from rra_ray.study.plan import next_runs
from rra_ray.study.run import Run
from rra_ray.training.distributed import DistContext, Shard
from rra_ray.training.job import Job, RunFolder
from rra_ray.training.lockstep import Lockstep

_SAMPLE_STAYS = {"cpu": 256, "cuda": 8192}
_TIMED_TRIALS = 6


def preview(request: Request, placement: Placement, nodes: list[Node]) -> Preview:
    space, dataset = request.space, request.dataset
    account = read_account(request.study)
    runs = next_runs(
        space, request.recorded, spent=bool(request.recorded) and account.is_spent(space)
    )
    for run in runs:
        run.searched = run.searched or space.sample(run.variant, run.index)
    networks = sum(not is_classical(space.settings(r.variant, r.searched).model) for r in runs)
    placement = spread(placement, nodes, networks)
    device = torch.device("cuda" if placement.gpu_share and torch.cuda.is_available() else "cpu")
    # Trials that share a GPU share its time.
    workers = (
        min(len(runs), placement.slots(nodes)) * placement.workers * (placement.gpu_share or 1)
    )
    expected, limit = _worker_seconds(space, dataset, runs, device)
    expected /= max(1, workers)
    # One trial finishes whatever the budget.
    allowed = account.seconds_left(space, request.recorded.values())
    allowed = max(allowed, expected * max(1, workers) / max(1, len(runs)))
    timed_on = "this machine's GPU" if device.type == "cuda" else "this machine's CPU"
    if placement.gpu_share and device.type == "cpu":
        timed_on += "; the cluster's GPUs will be many times faster"
    return Preview(
        study=request.study,
        runs=runs,
        placement=placement.describe(nodes),
        expected_seconds=min(allowed, expected),
        limit_seconds=min(allowed, limit / max(1, workers)),
        timed_on=timed_on,
    )


def _worker_seconds(
    space: SearchSpace, dataset: Dataset, runs: list[Run], device: torch.device
) -> tuple[float, float]:
    """One worker's time for all of `runs`: as expected, and if none stops before max_epochs."""
    torch.set_num_threads(1)
    settings = [space.settings(run.variant, run.searched) for run in runs]
    share = (space.folds - 1) * len(dataset.read("development", ["label"]))
    expected = limit = 0.0
    for classical in (False, True):
        own = [one for one in settings if is_classical(one.model) == classical]
        if own:
            # One more than the variants, so that the sample differs in variant and in settings.
            timed = (own * len(space.variants))[:: len(space.variants) + 1][:_TIMED_TRIALS]
            epoch = share * fmean(_seconds_per_stay(one, dataset, device) for one in timed)
            limit += len(own) * epoch * (1 if classical else space.train.max_epochs) * space.seeds
            expected += len(own) * epoch * (space.seeds if classical else _expected_epochs(space))
    return expected, limit


def _expected_epochs(space: SearchSpace) -> float:
    """Each rung passes one in `reduction_factor` of many trials, and always the first of a few."""
    reaching, epochs, reached = 1.0, 0.0, 0
    if space.asha:
        rung = space.asha.grace_epochs
        while rung < space.train.typical_epochs:
            epochs, reached = epochs + reaching * (rung - reached), rung
            reaching = min(reaching, reaching / space.asha.reduction_factor + 1 / space.trials)
            rung *= space.asha.reduction_factor
    return epochs + reaching * (space.train.typical_epochs * space.seeds - reached)


def _seconds_per_stay(settings: TrialSettings, dataset: Dataset, device: torch.device) -> float:
    stays = dataset.sample(_SAMPLE_STAYS["cuda" if is_classical(settings.model) else device.type])
    # A share of so few stays might hold no positive one.
    fraction, whole = settings.train.fraction, settings.train.model_copy(update={"fraction": 1})
    settings = settings.model_copy(update={"train": whole})
    schema, dist = dataset.manifest.columns, DistContext(device)
    shard = Shard.load(stays, StayIndex(stays.select(INDEX_COLUMNS)), schema, settings.inputs, dist)
    with tempfile.TemporaryDirectory() as folder:
        run = Lockstep(
            Job(settings, schema, 0, FoldPlan(2, 0), RunFolder(Path(folder))), shard, dist
        )
        seconds = []
        for epoch in range(1, 1 + min(3, run.learner.max_epochs)):
            started = time.perf_counter()
            run.learner.train_epoch(epoch, [0, 1])
            seconds.append(time.perf_counter() - started)
    # Scoring a fold's validation stays adds about a sixth.
    return min(seconds) / len(stays) * (fraction + 1 / 6)
