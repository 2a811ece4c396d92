"""Each training choice against a few lines of plain PyTorch."""

import copy
import math
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
import torch

from rra_ray.config.space import SearchSpace
from rra_ray.config.train import TrainSettings
from rra_ray.data.folds import FoldPlan, StayIndex
from rra_ray.errors import UserError
from rra_ray.training.distributed import DistContext
from rra_ray.training.lockstep import Lockstep
from rra_ray.training.recipe import stay_losses
from rra_ray.training.sampling import epoch_rows
from tests.helpers import load_shard, make_job
from tests.training.ddp import on_ranks

CHOICES = {
    "adamw": {"optimizer": "adamw", "weight_decay": 0.5},
    "cosine": {"schedule": "cosine"},
    "warm-up": {"warmup_epochs": 1},
    "clip": {"grad_clip": 0.02},
    "focal": {"loss": "focal", "focal_gamma": 1.5, "class_weight": 3},
}
ALL = {key: value for choice in CHOICES.values() for key, value in choice.items()}


def small_job(dataset, folder, **train):
    train = {"lr": 0.02, "batch_size": 64, "max_epochs": 3, "precision": "fp32"} | train
    return make_job(dataset, folder, model={"kind": "lstm", "units": 4}, folds=2, **train)


def plain_pytorch(model, shard, rows, train):
    kind = torch.optim.AdamW if train.optimizer == "adamw" else torch.optim.Adam
    optimizer = kind(model.parameters(), train.lr, weight_decay=train.weight_decay)
    steps, rates = math.ceil(len(rows) / train.batch_size), torch.optim.lr_scheduler
    warm, parts = int(train.warmup_epochs) * steps, []
    if warm:
        parts.append(rates.LinearLR(optimizer, 1 / warm, total_iters=warm - 1))
    if train.schedule == "cosine":
        parts.append(rates.CosineAnnealingLR(optimizer, 3 * steps - warm))
    schedule = parts and rates.SequentialLR(optimizer, parts, [warm] * (len(parts) - 1))
    for epoch in (1, 2, 3):
        order = epoch_rows(rows, shard.stay_index.labels, train, (0, 0, epoch))
        for batch in shard.places(order).split(train.batch_size):
            risks, positive = model(shard.features.take(batch)).sigmoid(), shard.labels[batch] == 1
            right = torch.where(positive, risks, 1 - risks)
            losses = -torch.where(positive, train.class_weight, 1) * right.log()
            optimizer.zero_grad()
            (losses * (1 - right) ** (1.5 * (train.loss == "focal"))).mean().backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), train.grad_clip or math.inf)
            optimizer.step()
            if schedule:
                schedule.step()


@pytest.mark.parametrize("choice", [*CHOICES.values(), ALL], ids=[*CHOICES, "all"])
def test_a_choice_trains_as_plain_pytorch_does(choice, simulated, tmp_path):
    job = small_job(simulated, tmp_path, **choice)
    shard = load_shard(simulated, job)
    learner = Lockstep(job, shard, DistContext()).learner
    twin = copy.deepcopy(learner.networks[0].model)
    plain_pytorch(twin, shard, shard.stay_index.folds(job.folds)[0].train, job.settings.train)
    for epoch in (1, 2, 3):
        learner.train_epoch(epoch, [0])
    torch.testing.assert_close(learner.state(0)[0], twin.state_dict(), rtol=1e-3, atol=1e-4)


def test_focal_loss_has_a_gradient_where_the_model_is_certain():
    logits = torch.tensor([-200.0, 200.0, 200.0], requires_grad=True)
    train = TrainSettings(loss="focal", focal_gamma=0.5)
    stay_losses(logits, torch.tensor([0.0, 1.0, 0.0]), None, train).sum().backward()
    assert logits.grad.tolist() == [0, 0, 1]


def unbroken_and_resumed(dist, rows, dataset, folder):
    job = small_job(dataset, folder, **ALL, fraction=0.6, batch_size=16)
    shard = load_shard(dataset, job, dist, rows)
    (unbroken := Lockstep(job, shard, dist)).step()
    dist.wait()
    runs = unbroken, Lockstep(job, shard, dist)
    for run in runs:
        run.learner.train_epoch(2, [0, 1])
        run.learner.train_epoch(3, [0, 1])
    return [run.learner.state(1)[0] for run in runs]


def test_all_choices_together_train_alike_under_ddp_and_resume_bit_for_bit(simulated, tmp_path):
    alone = unbroken_and_resumed(DistContext(), slice(None), simulated, tmp_path / "alone")
    halves = [slice(100), slice(100, None)]
    ranks = on_ranks(unbroken_and_resumed, tmp_path, simulated, tmp_path / "ranks", shards=halves)
    for unbroken, resumed in (alone, *ranks):
        torch.testing.assert_close(resumed, unbroken, rtol=0, atol=0)
        torch.testing.assert_close(unbroken, alone[0], rtol=1e-3, atol=1e-4)


@pytest.mark.gpu
@pytest.mark.parametrize("cuda_graphs", [False, True])
@pytest.mark.parametrize("choice", [*CHOICES.values(), ALL], ids=[*CHOICES, "all"])
def test_a_gpu_follows_each_choice_and_resumes(choice, cuda_graphs, simulated, tmp_path):
    losses = []
    for dist in (DistContext(), DistContext(torch.device("cuda"))):
        train = choice | {"max_epochs": 6, "batch_size": 16, "cuda_graphs": cuda_graphs}
        job = small_job(simulated, tmp_path / dist.device.type, **train)
        for _ in range(2):
            run = Lockstep(job, load_shard(simulated, job, dist), dist)
            losses += [run.step().folds[0]["loss"] for _ in range(3)]
    assert losses[6:] == pytest.approx(losses[:6], rel=2e-3)


def test_a_shortened_job_follows_the_first_part_of_its_schedule(simulated, tmp_path):
    whole = small_job(simulated, tmp_path, schedule="cosine", warmup_epochs=1, max_epochs=9)
    short = small_job(simulated, tmp_path, schedule="cosine", warmup_epochs=1, max_epochs=2)
    states = []
    for job in (whole, replace(short, schedule_epochs=9)):
        learner = Lockstep(job, load_shard(simulated, job), DistContext()).learner
        learner.train_epoch(2, [0])
        states.append(learner.state(0))
    torch.testing.assert_close(*states, rtol=0, atol=0)


@pytest.mark.parametrize("seed", range(5))
def test_fractions_are_nested_whole_patients_and_leave_validation_alone(seed):
    generator, plan = np.random.default_rng(seed), FoldPlan(3, seed)
    patients, labels = generator.integers(400, size=600), generator.random(600) < 0.15
    table = {"stay_id": np.arange(600), "patient_id": patients.astype(str), "label": labels * 1}
    index, smaller = StayIndex(pa.table(table)), set()
    for fraction in (0.2, 0.5, 0.9, 1):
        drawn = set(rows := index.thinned(None, fraction, seed)[0].train)
        assert smaller < drawn == set(np.flatnonzero(np.isin(patients, patients[rows])))
        assert len(set(patients[rows])) == pytest.approx(fraction * len(set(patients)), abs=1)
        positive = set(patients[labels])
        assert len(positive & set(patients[rows])) == pytest.approx(fraction * len(positive), abs=1)
        for own, whole in zip(index.thinned(plan, fraction, seed), index.folds(plan), strict=True):
            assert set(own.train) == set(whole.train) & drawn
            np.testing.assert_array_equal(own.validation, whole.validation)
        smaller = drawn
    with pytest.raises(UserError, match=r"train\.fraction is 0\.01, which leaves a fold"):
        index.thinned(plan, 0.01, seed)


def test_a_classical_model_learns_from_the_drawn_stays_alone(simulated, tmp_path):
    job = make_job(simulated, tmp_path, model={"kind": "logistic"}, fraction=0.5)
    shard = load_shard(simulated, job)
    (run := Lockstep(job, shard, DistContext())).step()
    drawn = run.learner._summaries[shard.stay_index.thinned(job.folds, 0.5, 0)[0].train]
    np.testing.assert_allclose(run.learner._fitted[0].mean, np.nanmean(drawn, 0, float), atol=1e-6)


def test_a_choice_is_searched_only_where_it_changes_the_training():
    def searched(**settings):
        search = {f"train.{key}": {"choice": [value]} for key, value in ALL.items()}
        search = {key: search[key] for key in ("train.optimizer", "train.focal_gamma")}
        search |= {"train.fraction": {"uniform": [0.5, 1]}, "train.grad_clip": {"choice": [1]}}
        space = SearchSpace(name="a", search=search, **settings)
        return {key.removeprefix("train.") for key in space.searched_in("base")}

    assert searched() == {"fraction", "grad_clip"}
    assert searched(train=ALL) == {"fraction", "grad_clip", "optimizer", "focal_gamma"}
    assert searched(train=ALL, model={"kind": "svm"}) == {"fraction"}


def test_a_warm_up_as_long_as_the_training_is_refused():
    space = SearchSpace(name="a", search={"train.warmup_epochs": {"integer": [0, 150]}})
    with pytest.raises(UserError, match=r"warmup_epochs is 150 but train\.max_epochs is 150"):
        list(space.extremes())
