"""Stacked models against the same models trained apart."""

import io
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch

from rra_ray.config.model import ModelSettings
from rra_ray.data.folds import FoldPlan, StayIndex
from rra_ray.training.distributed import DistContext
from rra_ray.training.job import RunFolder, TrialFailed
from rra_ray.training.lockstep import Lockstep
from rra_ray.training.shared_worker import SharedWorker
from rra_ray.training.stacking import trainer as trainer_module
from rra_ray.training.stacking.shapes import is_stackable
from rra_ray.training.stacking.stack import Stack
from rra_ray.training.stacking.trainer import StackTrainer
from rra_ray.training.worker import Worker
from tests.helpers import load_shard, make_job
from tests.models.zoo import MODELS, NETWORKS, job_for, validation_risks

STACKABLE = [name for name in NETWORKS if is_stackable(ModelSettings(**MODELS[name]))]
TANDEM = {"kind": "tandem", "width": 8, "hours_per_token": 4}
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


@pytest.fixture(scope="module")
def worker(simulated):
    stays = simulated.read("development")
    index = StayIndex(stays)

    def build(device="cpu", *, stacked=True, ahead=True):
        trainer = StackTrainer(ahead=ahead) if stacked else None
        return Worker(stays, index, DistContext(torch.device(device)), trainer)

    return build


@pytest.fixture
def stack_sizes(monkeypatch):
    sizes, load = [], Stack.load
    monkeypatch.setattr(Stack, "load", lambda s, own: (sizes.append(len(own)), load(s, own)))
    return sizes


def twin(job):
    return replace(job, folder=RunFolder(job.folder.path / "apart"))


def history(worker, job, first=1):
    results = [worker.reach(job, first)]
    while not getattr(results[-1], "finished", True):
        results.append(worker.reach(job, results[-1].epoch + 1))
    return results


def together(worker, jobs, monkeypatch):
    """Each job on its own thread, with no round before all have asked for one."""
    shared, started, submit = (
        SharedWorker(worker),
        threading.Barrier(len(jobs)),
        StackTrainer.submit,
    )
    monkeypatch.setattr(trainer_module, "_WAIT_SECONDS", 60)
    gate, seen = threading.Event(), set()
    worker._trainer._thread.submit(gate.wait, 60)

    def submit_first(trainer, job, *rest):
        answer = submit(trainer, job, *rest)
        if job.folder not in seen:
            seen.add(job.folder)
            started.wait(60)
            gate.set()
        return answer

    def train(job):
        try:
            return history(shared, job)
        finally:
            shared.release(job.folder)

    monkeypatch.setattr(StackTrainer, "submit", submit_first)
    with ThreadPoolExecutor(len(jobs)) as threads:
        return list(threads.map(train, jobs))


def assert_same(job, results, expected, limit=1e-4):
    assert [own.best_epochs for own in results] == [own.best_epochs for own in expected]
    for actual, apart in zip(results, expected, strict=True):
        assert actual.folds.keys() == apart.folds.keys() and actual.parameters == apart.parameters
        for fold, values in apart.folds.items():
            for name in ("loss", "brier"):
                assert actual.folds[fold][name] == pytest.approx(values[name], rel=limit)
    risks = [validation_risks(own).risk for own in (job, twin(job))]
    np.testing.assert_allclose(*risks, atol=limit)
    for fold in range(len(expected[0].folds)):
        weights = [torch.load(own.folder.weights(fold)) for own in (job, twin(job))]
        torch.testing.assert_close(*weights, atol=limit, rtol=limit)


def test_recurrent_and_own_networks_are_left_out():
    assert {"smtaformer", "tandem", "cnn", "cnn-each", "static-mcnl"} <= {*STACKABLE}
    assert not {"lstm", "cnn_lstm", "gru-each", "mixed", "own-network", "own-parts"} & {*STACKABLE}


@pytest.mark.filterwarnings("error")  # As vmap does when it falls back to a loop.
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", STACKABLE)
def test_every_stackable_network_trains_as_it_does_apart(name, device, simulated, worker, tmp_path):
    # A CPU draws the very masks that each model would draw apart.
    dropout = 0.2 if device == "cpu" and STACKABLE.index(name) % 2 == 0 else 0
    model = {"dropout": dropout, "filter_dropout": dropout}
    job = job_for(name, simulated, tmp_path, model=model, precision="fp32", batch_size=50)
    results, expected = (
        history(worker(device), job),
        history(worker(device, stacked=False), twin(job)),
    )
    assert_same(job, results, expected, 1e-4 if device == "cpu" else 2e-3)


@pytest.mark.parametrize("device", DEVICES)
def test_trials_share_a_stack_and_keep_their_own_recipes(
    device, simulated, worker, tmp_path, stack_sizes, monkeypatch
):
    recipes = [
        {"lr": 0.03, "patience": 1, "max_epochs": 8},
        {"lr": 0.003, "seed": 1, "grad_clip": 0.05, "weight_decay": 0.1, "class_weight": 3},
        {"lr": 0.01, "schedule": "cosine", "warmup_epochs": 1, "fraction": 0.5},
        {"undersample": 2, "folds": FoldPlan(2, 0, 3, 1), "class_weight": "balanced"},
        {"lr": 1e30},
        {"optimizer": "adamw", "weight_decay": 1, "loss": "focal", "lr": 0.01, "batch_size": 999},
    ]
    model = TANDEM | {"dropout": 0.2 * (device == "cpu")}
    shared = {"model": model, "max_epochs": 3, "precision": "fp32"}
    jobs = [make_job(simulated, tmp_path / str(n), **shared | own) for n, own in enumerate(recipes)]
    histories = together(worker(device), jobs, monkeypatch)
    assert sorted(stack_sizes[:2]) == [3, 14]
    for job, results in zip(jobs, histories, strict=True):
        expected = history(worker(device, stacked=False), twin(job))
        if job.settings.train.lr == 1e30:
            assert isinstance(results[0], TrialFailed) and str(results) == str(expected)
        else:
            assert_same(job, results, expected, 1e-4 if device == "cpu" else 2e-3)
    assert len({len(own.folds) for own in histories[0]}) > 1, "no fold stopped before another"


@pytest.mark.parametrize("device", DEVICES)
def test_a_study_resumes_stacked_or_not(device, simulated, worker, tmp_path):
    job = make_job(simulated, tmp_path, lr=0.01, max_epochs=4, precision="fp32", batch_size=40)
    results = []
    for epoch, stacked in enumerate([True, False, True, True], start=1):
        results.append((own := worker(device, stacked=stacked)).reach(job, epoch))
        own.release()
    expected = history(worker(device, stacked=False), twin(job))
    assert_same(job, results, expected, 1e-4 if device == "cpu" else 2e-3)


def test_a_checkpoint_has_the_same_form_and_holds_no_other_model(simulated, worker, tmp_path):
    job = make_job(simulated, tmp_path, model=TANDEM, precision="fp32")
    worker(ahead=False).reach(job, 2)
    worker(stacked=False).reach(twin(job), 2)
    stacked, apart = (own.folder.checkpoint.read_bytes() for own in (job, twin(job)))
    states = [torch.load(io.BytesIO(own))["training"] for own in (stacked, apart)]
    torch.testing.assert_close(*states, atol=1e-5, rtol=1e-3)
    assert len(stacked) <= len(apart)


def test_the_next_epoch_trains_while_the_last_is_stored_and_leaves_no_trace(
    simulated, worker, tmp_path, monkeypatch
):
    job, save = make_job(simulated, tmp_path, model=TANDEM), Lockstep._save
    expected = worker(ahead=False).reach(twin(job), 1)

    def save_late(run, *arguments):
        run.learner._under_way[1].result(60)
        save(run, *arguments)

    monkeypatch.setattr(Lockstep, "_save", save_late)
    assert worker().reach(job, 1).folds == expected.folds
    states = [torch.load(own.folder.checkpoint)["training"] for own in (job, twin(job))]
    torch.testing.assert_close(*states, atol=0, rtol=0)


def test_a_round_goes_on_without_a_trial_that_is_late(simulated, worker, tmp_path, monkeypatch):
    monkeypatch.setattr(trainer_module, "_WAIT_SECONDS", 0.01)
    shared = SharedWorker(worker(ahead=False))
    late, other = (make_job(simulated, tmp_path / name, model=TANDEM) for name in "ab")
    shared.reach(late, 1)
    assert shared.reach(other, 2).folds == shared.reach(late, 2).folds


def test_a_fault_in_a_round_reaches_the_trial(simulated, worker, tmp_path, monkeypatch):
    def run_out(*_):
        raise MemoryError

    monkeypatch.setattr(Stack, "step", run_out)
    with pytest.raises(MemoryError):
        worker().reach(make_job(simulated, tmp_path, model=TANDEM), 1)


@pytest.mark.parametrize("device", DEVICES)
def test_bf16_stays_close_to_fp32(device, simulated, tmp_path, monkeypatch):
    """On a GPU, these shapes take the fused layer."""
    monkeypatch.setattr("rra_ray.training.stacking.stack.has_bf16", lambda _: True)
    dist, model = DistContext(torch.device(device)), {"width": 16, "heads": 2, "layers": 1}
    job = make_job(simulated, tmp_path, model=model, folds=2, batch_size=64)
    exact = make_job(
        simulated, tmp_path / "fp32", model=model, folds=2, batch_size=64, precision="fp32"
    )
    shard = load_shard(simulated, job, dist)
    stacked = Lockstep(job, shard, dist, StackTrainer(ahead=False)).step()
    for fold, values in Lockstep(exact, shard, dist).step().folds.items():
        assert stacked.folds[fold]["loss"] != values["loss"]
        for name in ("loss", "brier"):
            assert stacked.folds[fold][name] == pytest.approx(values[name], rel=0.02)
