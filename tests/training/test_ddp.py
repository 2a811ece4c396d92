from collections import Counter, defaultdict

import pandas as pd
import pytest
import torch

from rra_ray.training.distributed import DistContext
from rra_ray.training.lockstep import Lockstep
from tests.helpers import TINY, load_shard, make_job
from tests.training.ddp import on_ranks


def watch_an_epoch(dist, rows, dataset, folder, model):
    train = {"precision": "fp32", "batch_size": 25, "class_weight": "balanced"}
    job = make_job(dataset, folder, model=model, **train)
    shard = load_shard(dataset, job, dist, rows)
    stay_ids = dataset.read("development")[rows]["stay_id"].to_pylist()
    run = Lockstep(job, shard, dist)
    seen = {"gradients": defaultdict(list), "trained": Counter(), "idle_steps": 0}
    for fold, (network, runner) in enumerate(
        zip(run.learner.networks, run.learner._runners, strict=True)
    ):

        def step(places, scale, fold=fold, network=network):
            network.step(places, scale)
            seen["trained"].update((fold, stay_ids[place]) for place in places if scale)
            seen["idle_steps"] += not scale

        def note_gradients(*_, fold=fold, network=network):
            gradients = [p.grad.flatten() for p in network.model.parameters()]
            seen["gradients"][fold].append(torch.cat(gradients))

        runner.run = step
        network.optimizer.register_step_pre_hook(note_gradients)
    seen["result"] = run.step()
    if dist.rank == 0:
        seen["predictions"] = pd.read_parquet(job.folder.predictions("validation"))
    return seen


@pytest.fixture(scope="module", params=["smtaformer", "tandem"])
def runs(simulated, tmp_path_factory, request):
    folder, model = tmp_path_factory.mktemp("ddp"), TINY | {"kind": request.param}
    alone = watch_an_epoch(DistContext(), slice(None), simulated, folder / "alone", model)
    return alone, on_ranks(watch_an_epoch, folder, simulated, folder / "ranks", model)


def test_every_ddp_step_equals_the_one_worker_step(runs):
    alone, ranks = runs
    assert 0 < ranks[1]["idle_steps"] < sum(map(len, alone["gradients"].values()))
    for rank in ranks:
        torch.testing.assert_close(rank["gradients"], alone["gradients"], rtol=1e-3, atol=1e-5)
        for fold, values in alone["result"].folds.items():
            assert rank["result"].folds[fold]["loss"] == pytest.approx(values["loss"], rel=1e-5)


def test_uneven_shards_train_on_each_stay_and_score_it_exactly_once(runs, simulated):
    alone, ranks = runs
    stays = simulated.read("development")["stay_id"].to_pylist()
    scored = ranks[0]["predictions"]
    assert sorted(scored.stay_id) == sorted(stays)
    pd.testing.assert_frame_equal(scored, alone["predictions"], atol=1e-4)
    own_fold = dict(zip(scored.stay_id, scored.fold, strict=True))
    expected = Counter((f, stay) for stay in stays for f in range(3) if f != own_fold[stay])
    assert ranks[0]["trained"] + ranks[1]["trained"] == expected


def train_patchy(dist, rows, dataset, folder):
    model = {"kind": "tests.training.patchy:Patchy"}
    job = make_job(dataset, folder, model=model, precision="fp32", weight_decay=0.01, lr=1e-4)
    learner = Lockstep(job, load_shard(dataset, job, dist, rows), dist).learner
    for epoch, folds in enumerate([[0, 1, 2], [0, 2], [2]], start=1):
        learner.train_epoch(epoch, folds)
    return [learner.state(fold) for fold in range(3)]


def test_parts_that_only_some_workers_use_train_as_on_one(simulated, tmp_path):
    alone = train_patchy(DistContext(), slice(None), simulated, tmp_path / "alone")
    weights, adam = alone[2]
    steps = sorted({int(own["step"]) for own in adam.values()})
    assert len(steps) == 2 and weights["network.unused"].eq(1).all()
    halves = [slice(None, 100), slice(100, None)]
    for rank in on_ranks(train_patchy, tmp_path, simulated, tmp_path / "ranks", shards=halves):
        torch.testing.assert_close(rank, alone, rtol=1e-3, atol=1e-5)


def unbroken_and_resumed(dist, rows, dataset, folder):
    states = []
    for kind in ("smtaformer", "tandem"):
        job = make_job(dataset, folder / kind, model=TINY | {"kind": kind}, folds=2)
        shard = load_shard(dataset, job, dist, rows)
        unbroken = Lockstep(job, shard, dist)
        unbroken.step()
        dist.wait()
        runs = unbroken, Lockstep(job, shard, dist)
        for run in runs:
            run.learner.train_epoch(2, [0, 1])
        states.append([run.learner.state(1) for run in runs])
    return states


def test_three_workers_resume_bit_for_bit(simulated, tmp_path):
    """Two numbers add up alike in either order; three do not."""
    thirds = [slice(80), slice(80, 160), slice(160, None)]
    ranks = on_ranks(unbroken_and_resumed, tmp_path, simulated, tmp_path, shards=thirds)
    for unbroken, resumed in ranks[0]:
        torch.testing.assert_close(resumed, unbroken, rtol=0, atol=0)
