"""What holds for every model."""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import roc_auc_score

from rra_ray.data.features import encode
from rra_ray.data.prepare import prepare
from rra_ray.models.build import resolve
from rra_ray.models.classical.classifier import Sample
from rra_ray.training.classical import training_summariser
from rra_ray.training.distributed import DistContext
from rra_ray.training.learner import load_predictor
from rra_ray.training.network import FoldNetwork
from rra_ray.training.rehearsal import check_model
from tests.helpers import load_shard
from tests.models.zoo import (
    CLASSICAL,
    MODELS,
    NETWORKS,
    job_for,
    tiny_batch,
    train,
    validation_risks,
)
from tests.training.ddp import on_ranks

DROPOUT = {"dropout": 0.1, "filter_dropout": 0.1}


@pytest.fixture(scope="module", params=MODELS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def trained(name, simulated, tmp_path_factory):
    job = job_for(name, simulated, tmp_path_factory.mktemp(name), model=DROPOUT, undersample=4)
    train(simulated, job)
    return job


@pytest.fixture(scope="module")
def stored(trained, simulated):
    """The first fold's model as read from its file, and every stay's features."""
    weights = trained.folder.weights(0).read_bytes()
    features = encode(simulated.read("development"), trained.schema, trained.settings.inputs)
    return load_predictor(trained.settings, trained.schema, weights), features


def test_each_stay_gets_one_risk_strictly_between_0_and_1(trained, simulated):
    risks = validation_risks(trained).risk
    assert sorted(risks.index) == simulated.read("development")["stay_id"].to_pylist()
    assert risks.between(0, 1, inclusive="neither").all() and risks.nunique() > 10


def test_a_stored_model_gives_the_risks_it_gave_in_training(trained, stored, simulated):
    predict, features = stored
    risks = pd.Series(predict(features), simulated.read("development")["stay_id"].to_pylist())
    expected = validation_risks(trained).query("fold == 0").risk
    np.testing.assert_allclose(risks[expected.index], expected, atol=1e-6)


def test_a_risk_does_not_depend_on_the_batch(stored):
    predict, features = stored
    together = predict(features.take(slice(40)))
    for rows in ([0], [39, 7, 21]):
        np.testing.assert_allclose(predict(features.take(rows)), together[rows], atol=1e-6)
    assert predict(features.take(slice(0))).shape == (0,)


def test_the_seed_alone_decides_the_result(name, trained, simulated, tmp_path):
    def equals_trained(seed):
        folder = tmp_path / str(seed)
        job = job_for(name, simulated, folder, model=DROPOUT, undersample=4, seed=seed)
        train(simulated, job)
        return validation_risks(job).equals(validation_risks(trained))

    assert equals_trained(seed=0) and not equals_trained(seed=1)


@pytest.fixture(scope="module")
def continuous_only(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data") / "continuous"
    return prepare("simulated", out=folder, stays=120, hours=6, channels=["heart_rate", "glucose"])


def test_a_dataset_without_discrete_channels(name, continuous_only, tmp_path):
    job = job_for(name, continuous_only, tmp_path)
    train(continuous_only, job)
    assert validation_risks(job).risk.nunique() > 2


ABLATIONS = [
    {"chart": False},
    {"chart": False, "masks": True, "demographics": False},
    {"chart": False, "demographics": False, "codes": True},
    {"demographics": False, "channels": ["gcs_eye"], "first_hours": 5},
    {"drop": ["age", "heart_rate"], "last_hours": 7},
]


def test_every_input_ablation_trains(name, simulated, tmp_path):
    stays = simulated.sample(30)
    for index, inputs in enumerate(ABLATIONS):
        job = job_for(
            name, simulated, tmp_path / str(index), inputs=inputs, folds=None, undersample=1
        )
        features = encode(stays, job.schema, job.settings.inputs)
        check_model(job.settings, job.schema, features)
        run = train(simulated, job)
        if name in NETWORKS and not job.settings.model.import_paths:
            # Under DDP, a parameter without a gradient would stop the next step.
            assert all(p.grad is not None for p in run.learner.networks[0].model.parameters())
        risks = load_predictor(job.settings, job.schema, job.folder.weights(0).read_bytes())(
            features
        )
        assert np.isfinite(risks).all() and np.ptp(risks) > 0, inputs


def fold_network(name, dataset, folder, **train_settings):
    job = job_for(name, dataset, folder, **train_settings)
    shard = load_shard(dataset, job)
    torch.manual_seed(0)
    return FoldNetwork(job, np.arange(len(shard.stay_index)), shard, DistContext()), shard


@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize("bf16", [False, True])
def test_fp32_logits_send_gradients_to_every_parameter(network, bf16, simulated, tmp_path):
    fold, shard = fold_network(network, simulated, tmp_path)
    with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
        logits = fold.model(shard.features.take(tiny_batch(shard)))
    assert (logits.shape, logits.dtype) == ((8,), torch.float32)
    logits.sum().backward()
    idle = [key for key, p in fold.model.named_parameters() if p.grad is None or not p.grad.any()]
    assert not idle


@pytest.mark.parametrize("network", NETWORKS)
def test_a_network_overfits_a_tiny_batch(network, simulated, tmp_path):
    fold, shard = fold_network(network, simulated, tmp_path, lr=0.02)
    rows = tiny_batch(shard)
    for _ in range(10):
        for _ in range(10):
            fold.step(rows, 1 / len(rows))
        error = np.abs(fold.model.risks(shard.features, rows) - shard.labels[rows].numpy()).max()
        fold.model.train()
        if error < 0.1:
            break
    assert error < 0.1


@pytest.mark.parametrize("classical", CLASSICAL)
def test_a_classical_model_overfits_a_tiny_batch(classical, simulated, tmp_path):
    job = job_for(classical, simulated, tmp_path, model={"min_leaf": 1, "trees": 30, "c": 1})
    shard = load_shard(simulated, job)
    rows = tiny_batch(shard)
    features = shard.features.take(rows).map(torch.Tensor.numpy)
    summaries = training_summariser(job.settings, job.schema)(features)
    sample = Sample(summaries, shard.labels[rows].numpy())
    fitted = resolve(job.settings.model.kind).fit(job.settings.model, sample, 0)
    assert roc_auc_score(sample.labels, fitted.logits(summaries)) == 1


def train_all(dist, rows, dataset, folder):
    options = {"precision": "fp32", "undersample": 3, "batch_size": 32}
    jobs = {name: job_for(name, dataset, folder / name, **options) for name in MODELS}
    losses = {
        name: train(dataset, job, dist, rows).last.folds[0]["loss"] for name, job in jobs.items()
    }
    return {name: (losses[name], validation_risks(job)) for name, job in jobs.items()}


@pytest.fixture(scope="module")
def alone_and_ranks(simulated, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ddp")
    alone = train_all(DistContext(), slice(None), simulated, folder / "alone")
    return alone, on_ranks(train_all, folder, simulated, folder / "ranks")


def test_two_workers_train_the_model_that_one_does(name, alone_and_ranks):
    alone, ranks = alone_and_ranks
    for rank in ranks:
        assert rank[name][0] == pytest.approx(alone[name][0], rel=1e-4)
        pd.testing.assert_frame_equal(rank[name][1], alone[name][1], atol=1e-4)


@pytest.mark.gpu
@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize(("precision", "limit"), [("fp32", 2e-3), ("auto", 3e-2)])
def test_cuda_graphs_train_as_the_cpu_does(network, precision, limit, simulated, tmp_path):
    # Three epochs, so that even the short last batch is warmed up, captured and replayed.
    cpu = job_for(network, simulated, tmp_path / "cpu", precision="fp32", max_epochs=3)
    gpu = job_for(network, simulated, tmp_path / "gpu", precision=precision, max_epochs=3)
    assert gpu.settings.train.cuda_graphs
    expected = train(simulated, cpu).last
    actual = train(simulated, gpu, DistContext(torch.device("cuda"))).last
    for fold, values in expected.folds.items():
        for metric in ("loss", "brier"):
            assert actual.folds[fold][metric] == pytest.approx(values[metric], rel=limit)
