"""DDP's step in two captured parts, against a lone worker."""

import os
from unittest.mock import patch

import numpy as np
import pytest
import torch

from rra_ray.errors import UserError
from rra_ray.experimental import experiments_environment, turned_on
from rra_ray.training import graphed
from rra_ray.training.distributed import DistContext
from rra_ray.training.graphed import GraphedLearner, padded_sizes
from rra_ray.training.learner import build_learner
from rra_ray.training.lockstep import Lockstep
from rra_ray.training.worker import Worker
from tests.helpers import load_shard
from tests.models.zoo import NETWORKS, job_for
from tests.training.ddp import on_ranks
from tests.training.recording import Recording, attending_as_a_gpu
from tests.training.test_recipe import ALL

SWITCH = {"RRA_EXPERIMENTAL": "ddp_graphs"}
# On a CPU the default encoder finds repeated sequences, so that its shapes depend on the data.
CASES = {"transformer-each": {}, "tandem": {"class_weight": "balanced"}, "cnn": ALL}
BUILT_IN = {name: {} for name in NETWORKS if not name.startswith("own")} | CASES
# The last worker has none of most batches.
THIRDS = [slice(100), slice(100, -3), slice(-3, None)]


def train_cases(dist, rows, dataset, folder, cases):
    """The results of three epochs, and the last epoch's state when unbroken and when resumed."""
    Worker(None, None, dist)  # It sets how cuDNN rounds.
    results = {}
    for name, train in cases.items():
        train = train | {"precision": "fp32", "batch_size": 25, "max_epochs": 4}
        job = job_for(name, dataset, folder / name, **train)
        shard = load_shard(dataset, job, dist, rows)
        unbroken = Lockstep(job, shard, dist)
        epochs = [unbroken.step().folds for _ in range(2)]
        dist.wait()
        runs = unbroken, Lockstep(job, shard, dist)
        results[name] = {
            "epochs": [[[f["loss"], f["brier"]] for f in own.values()] for own in epochs],
            "losses": [run.learner.train_epoch(3, [0, 1]) for run in runs],
            "states": [run.learner.state(1) for run in runs],
            "graphed": isinstance(unbroken.learner, GraphedLearner),
        }
    return results


def switched_on(*arguments):
    os.environ.update(SWITCH)
    return train_cases(*arguments)


def recorded(*arguments):
    graphs = []

    def capture(work):
        graphs.append(Recording(work))
        return graphs[-1]

    with patch.object(graphed, "capture_on", lambda _: capture), attending_as_a_gpu():
        return switched_on(*arguments), [graph.replays for graph in graphs]


def forced(*arguments):
    with patch("rra_ray.training.learner.NetworkLearner", GraphedLearner):
        return train_cases(*arguments)


def assert_trained_alike(ranks, alone, rtol):
    for name, expected in alone.items():
        for own in (rank[name] for rank in ranks):
            assert own["graphed"] and not expected["graphed"]
            np.testing.assert_allclose(own["epochs"], expected["epochs"], rtol, err_msg=name)
            np.testing.assert_allclose(own["losses"], expected["losses"], rtol, err_msg=name)
            torch.testing.assert_close(own["states"], ranks[0][name]["states"], rtol=0, atol=0)


def test_replayed_ranks_train_as_a_lone_worker_and_resume_bit_for_bit(simulated, tmp_path):
    alone = train_cases(DistContext(), slice(None), simulated, tmp_path / "alone", CASES)
    ranks = on_ranks(recorded, tmp_path, simulated, tmp_path / "ranks", CASES, shards=THIRDS)
    assert_trained_alike([own for own, _ in ranks], alone, 1e-5)
    for results, replays in ranks:
        assert sum(replays) > 3 * len(replays) > 0
        for name, own in results.items():
            torch.testing.assert_close(*own["states"], rtol=0, atol=0)
            torch.testing.assert_close(own["states"], alone[name]["states"], rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize(("batch_size", "workers"), [(1, 2), (32, 1), (32, 2), (32, 8), (1024, 4)])
def test_a_few_shapes_hold_every_share(batch_size, workers):
    shares = np.random.default_rng(0).binomial(batch_size, 1 / workers, 1000)
    padded = padded_sizes(shares, batch_size, workers)
    assert (np.maximum(shares, 1) <= padded).all() and padded.max() <= batch_size
    assert len(set(padded)) <= 5 and padded.mean() <= 1.5 * max(1, shares.mean())


def test_it_is_off_unless_asked_for_and_leaves_a_users_own_code_alone(
    simulated, tmp_path, monkeypatch
):
    for name in ("GraphedLearner", "NetworkLearner"):
        monkeypatch.setattr(f"rra_ray.training.learner.{name}", lambda *_, name=name: name)
    monkeypatch.setattr(DistContext, "sum", lambda _, values: values)

    def is_graphed(name="smtaformer", workers=2, **train):
        job = job_for(name, simulated, tmp_path, **train)
        learner = build_learner(job, [], load_shard(simulated, job), DistContext(size=workers))
        return learner == "GraphedLearner"

    monkeypatch.delenv("RRA_EXPERIMENTAL", raising=False)
    assert not is_graphed()
    monkeypatch.setenv("RRA_EXPERIMENTAL", "ddp_graphs")
    assert is_graphed() and experiments_environment() == SWITCH
    assert not (is_graphed(workers=1) or is_graphed(cuda_graphs=False) or is_graphed("own-network"))
    monkeypatch.setenv("RRA_EXPERIMENTAL", "ddp_graph")
    with pytest.raises(UserError, match=r"'ddp_graph'.*'ddp_graphs'"):
        turned_on("ddp_graphs")


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("train", "backend", "shards"),
    [(switched_on, "gloo", [slice(100), slice(100, None)]), (forced, "nccl", [slice(None)])],
    ids=["two gloo ranks", "one NCCL rank"],
)
def test_graphs_on_one_gpu_train_as_a_lone_worker(train, backend, shards, simulated, tmp_path):
    gpu = DistContext(torch.device("cuda"))
    alone = train_cases(gpu, slice(None), simulated, tmp_path / "alone", BUILT_IN)
    arguments = simulated, tmp_path / "ranks", BUILT_IN
    ranks = on_ranks(train, tmp_path, *arguments, shards=shards, device="cuda:0", backend=backend)
    assert_trained_alike(ranks, alone, 2e-3)
