"""Each family of `torch.nn` works throughout, or is refused before any training."""

import numpy as np
import pytest

from rra_ray.data.features import encode
from rra_ray.errors import UserError
from rra_ray.training import network
from rra_ray.training.distributed import DistContext
from rra_ray.training.learner import load_predictor
from rra_ray.training.lockstep import Lockstep
from rra_ray.training.rehearsal import check_model
from tests.helpers import load_shard, make_job
from tests.training.ddp import on_ranks
from tests.training.layers import RANDOM, WORKING

pytestmark = pytest.mark.filterwarnings("ignore:Mismatch dtype", "ignore:None of the inputs")


def job_for(layer, dataset, folder, **options):
    model = {"kind": "tests.training.layers:Around", "options": {"layer": layer}}
    return make_job(dataset, folder, model=model, inputs={"codes": True}, **options)


def check(layer, dataset, **train):
    job = job_for(layer, dataset, None, **train)
    check_model(
        job.settings, job.schema, encode(dataset.sample(4), job.schema, job.settings.inputs)
    )


def train_layers(dist, rows, dataset, folder):
    """Risks from an unbroken retraining, from a resumed one, and from the stored file."""
    stays, results = dataset.read("development"), {}
    everyone = np.arange(len(stays))
    # The last batch holds one stay, and the second worker's share is one stay or none.
    train = {"precision": "fp32", "lr": 0.01}
    train["batch_size"] = next(size for size in range(60, len(stays)) if len(stays) % size == 1)
    jobs = {
        layer: job_for(layer, dataset, folder / layer, folds=None, max_epochs=2, **train)
        for layer in WORKING | RANDOM
    }
    some = jobs["rnn"]
    shard = load_shard(dataset, some, dist, rows)
    features = encode(stays.sort_by("stay_id"), some.schema, some.settings.inputs)
    for layer, job in jobs.items():
        (unbroken := Lockstep(job, shard, dist)).step()
        dist.wait()
        resumed = Lockstep(job, shard, dist)
        unbroken.learner.train_epoch(2, [0])
        assert resumed.step().finished
        dist.wait()
        stored = load_predictor(job.settings, job.schema, job.folder.weights(0).read_bytes())
        results[layer] = [
            *(run._gather(everyone, run.learner.risks(0, everyone)) for run in (unbroken, resumed)),
            stored(features),
        ]
    return results


@pytest.fixture(scope="module")
def trained(simulated, tmp_path_factory):
    folder = tmp_path_factory.mktemp("layers")
    alone = train_layers(DistContext(), slice(None), simulated, folder / "alone")
    return [alone, *on_ranks(train_layers, folder, simulated, folder / "ranks")]


@pytest.mark.parametrize("layer", WORKING | RANDOM)
def test_a_layer_passes_the_check_and_trains_alike_on_one_worker_and_two(layer, simulated, trained):
    check(layer, simulated)
    for unbroken, resumed, stored in (results[layer] for results in trained):
        assert np.ptp(stored) > 0.01
        np.testing.assert_array_equal(resumed, unbroken)
        np.testing.assert_allclose(stored, resumed, atol=1e-6)
        if layer in WORKING:
            np.testing.assert_allclose(stored, trained[0][layer][2], atol=1e-4)


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        ("untracked batch norm", "Set track_running_stats=True"),
        ("batch second", "depends on the other stays.*batch_first=True"),
        ("fractional pooling", "differently each time"),
        ("endless dropout", "differently each time"),
        ("counted padding", "how many zeros pad"),
        ("plain tensor", "once stored and loaded"),
        ("plain list", "once stored and loaded"),
        ("unused lazy", "lazy layer that `forward` never calls"),
        ("half", "float16 parameters"),
        ("in place", "modified by an inplace operation"),
        ("not a number", "not numbers"),
    ],
)
def test_a_layer_that_cannot_work_is_refused(layer, message, simulated):
    with pytest.raises(UserError, match=message):
        check(layer, simulated)


def test_the_remedy_for_a_layer_without_bf16_works(simulated, monkeypatch):
    monkeypatch.setattr(network, "has_bf16", lambda _: True)
    with pytest.raises(UserError, match=r"set train\.precision to fp32"):
        check("no bf16", simulated)
    check("no bf16", simulated, precision="fp32")


def test_batch_normalisation_of_lone_stays_is_refused(simulated):
    with pytest.raises(UserError, match="more than 1 value per channel"):
        check("batch norm", simulated, batch_size=1)
