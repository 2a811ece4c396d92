import io

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import roc_auc_score

from rra_ray.config.train import TrainSettings
from rra_ray.data.features import encode
from rra_ray.data.folds import FoldPlan, StayIndex
from rra_ray.training.distributed import DistContext
from rra_ray.training.job import TrialFailed
from rra_ray.training.learner import load_predictor
from rra_ray.training.lockstep import Lockstep
from rra_ray.training.sampling import epoch_rows, positive_weight
from rra_ray.training.worker import Worker
from tests.helpers import TINY, load_shard, make_job


def worker(dataset, device="cpu"):
    stays = dataset.read("development")
    return Worker(stays, StayIndex(stays), DistContext(torch.device(device)))


def predictions(job, split="validation"):
    return pd.read_parquet(job.folder.predictions(split))


def test_two_and_two_epochs_equal_four_bit_for_bit(simulated, tmp_path):
    whole, broken = (
        make_job(simulated, tmp_path / name, model=TINY | {"dropout": 0.2}, max_epochs=4)
        for name in ("whole", "broken")
    )
    expected = worker(simulated).reach(whole, 4)
    worker(simulated).reach(broken, 2)
    actual = worker(simulated).reach(broken, 4)
    assert actual.finished and actual.folds == expected.folds
    pd.testing.assert_frame_equal(predictions(broken), predictions(whole), check_exact=True)


def test_asking_for_a_saved_epoch_trains_nothing(simulated, tmp_path):
    job = make_job(simulated, tmp_path)
    second = worker(simulated).reach(job, 2)
    assert worker(simulated).reach(job, 1) == second


def test_a_damaged_checkpoint_is_trained_again(simulated, tmp_path):
    job = make_job(simulated, tmp_path)
    second = worker(simulated).reach(job, 2)
    job.folder.checkpoint.write_bytes(job.folder.checkpoint.read_bytes()[:9999])
    assert worker(simulated).reach(job, 2).folds == second.folds


def test_a_checkpoint_cut_or_altered_anywhere_is_never_trained_on(simulated, tmp_path):
    job = make_job(simulated, tmp_path, model={"kind": "lstm", "units": 4}, folds=2)
    shard = load_shard(simulated, job)
    (sound := Lockstep(job, shard, DistContext())).step()
    content = job.folder.checkpoint.read_bytes()
    torch.save({"other": 1}, foreign := io.BytesIO())
    damaged = [foreign.getvalue(), bytes(len(content))]
    for at in [0, 1, len(content) - 1, *np.random.default_rng(0).integers(len(content), size=40)]:
        damaged += [content[:at], content[:at] + bytes([content[at] ^ 255]) + content[at + 1 :]]
    for own in damaged:
        job.folder.checkpoint.write_bytes(own)
        run = Lockstep(job, shard, DistContext())
        if run.last:  # Only the archive's padding was hit.
            assert run.last == sound.last
            for fold in range(2):
                torch.testing.assert_close(
                    (run.learner.state(fold), vars(run._best[fold])),
                    (sound.learner.state(fold), vars(sound._best[fold])),
                    rtol=0,
                    atol=0,
                )


def test_each_fold_stops_early_and_keeps_its_best_epoch(simulated, tmp_path):
    job = make_job(simulated, tmp_path, lr=0.03, patience=2, max_epochs=40)
    run = Lockstep(job, load_shard(simulated, job), DistContext())
    history = [run.step()]
    while not history[-1].finished:
        history.append(run.step())
    assert len(history) < 40
    stays, kept = simulated.read("development"), predictions(job)
    assert sorted(kept.stay_id) == sorted(stays["stay_id"].to_pylist())
    features = encode(stays, job.schema, job.settings.inputs)
    best = []
    for fold, rows in kept.groupby("fold"):
        curve = [result.folds[fold]["auc"] for result in history if fold in result.folds]
        assert history[-1].best_epochs[fold] == np.argmax(curve) + 1 == len(curve) - 2
        assert roc_auc_score(rows.label, rows.risk) == pytest.approx(max(curve))
        model = load_predictor(job.settings, job.schema, job.folder.weights(fold).read_bytes())
        risks = pd.Series(model(features), stays["stay_id"].to_pylist())
        np.testing.assert_allclose(risks[rows.stay_id], rows.risk, atol=1e-5)
        best.append(max(curve))
    assert history[-1].score == pytest.approx(np.mean(best))


def test_scaling_sees_only_the_folds_training_stays(simulated, tmp_path):
    job = make_job(simulated, tmp_path, inputs={"channels": ["heart_rate"]})
    shard = load_shard(simulated, job)
    networks = Lockstep(job, shard, DistContext()).learner.networks
    for network, fold in zip(networks, shard.stay_index.folds(job.folds), strict=True):
        values = shard.features.values_BTC.numpy()[fold.train].astype(float)
        assert network.model.scaler.series.mean.item() == pytest.approx(values.mean())
        assert network.model.scaler.series.sd.item() == pytest.approx(values.std())


def test_outer_stays_are_scored_by_every_fold_and_used_by_none(simulated, tmp_path):
    job = make_job(simulated, tmp_path, folds=FoldPlan(2, 0, 3, 1), max_epochs=1)
    worker(simulated).reach(job, 1)
    inner, outer = predictions(job), predictions(job, "outer")
    assert not set(inner.patient_id) & set(outer.patient_id)
    assert set(outer.groupby("stay_id").size()) == {2}
    assert len(inner) + len(outer) // 2 == len(simulated.read("development"))


def test_divergence_names_the_fold_and_epoch(simulated, tmp_path):
    outcome = worker(simulated).reach(make_job(simulated, tmp_path, lr=1e30), 1)
    assert (
        isinstance(outcome, TrialFailed) and "fold 0" in str(outcome) and "epoch 1" in str(outcome)
    )


def test_undersampling_keeps_positives_and_redraws_negatives():
    labels, train = np.array([1] * 10 + [0] * 90), TrainSettings(undersample=2)
    first, second = (epoch_rows(np.arange(100), labels, train, [epoch]) for epoch in (1, 2))
    assert (labels[first].sum(), len(set(first))) == (10, 30)
    assert set(first) != set(second)
    assert positive_weight(labels, TrainSettings(class_weight="balanced")) == 9
    assert positive_weight(labels, TrainSettings(class_weight="balanced", undersample=2)) == 2


@pytest.mark.gpu
@pytest.mark.parametrize("cuda_graphs", [False, True])
def test_a_gpu_trains_as_the_cpu_does_and_resumes(simulated, tmp_path, cuda_graphs):
    cpu, gpu = (
        make_job(
            simulated, tmp_path / name, precision="fp32", max_epochs=6, cuda_graphs=cuda_graphs
        )
        for name in ("cpu", "gpu")
    )
    expected = worker(simulated).reach(cpu, 6)
    worker(simulated, "cuda").reach(gpu, 3)
    actual = worker(simulated, "cuda").reach(gpu, 6)
    for fold, values in expected.folds.items():
        for name in ("loss", "brier"):
            assert actual.folds[fold][name] == pytest.approx(values[name], rel=1e-3)
