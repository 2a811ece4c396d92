"""A study of any size whose risks are drawn and not learned, for timing what reads one."""

import numpy as np
import pyarrow as pa
from scipy.special import expit

from rra_ray.config.space import SearchSpace
from rra_ray.data.folds import FoldPlan, StayIndex
from rra_ray.parquet import parquet_bytes
from rra_ray.storage import write_atomically
from rra_ray.study import final_fit
from rra_ray.study.identity import describe_study, write_study
from rra_ray.study.plan import planned_runs
from rra_ray.study.run import Epoch
from rra_ray.study.study import Study
from rra_ray.training.distributed import DistContext, Shard
from rra_ray.training.job import Job
from rra_ray.training.learner import build_learner

FUSIONS = ("dsaf", "concat", "saf", "cgrn", "cgrn_sa")
SEARCH = {"train.lr": {"loguniform": [1e-4, 3e-3]}, "train.batch_size": {"choice": [32, 64]}}


def synthetic_study(path, dataset, *, variants=5, trials=20, final=True, **model):
    """Every fourth trial finishes, after 20 epochs. A network's weights are real but untrained."""
    arms = {name: {"model.fusion": name} for name in FUSIONS[:variants]}
    searched = {"variants": arms, "search": SEARCH, "trials": trials} if arms else {}
    space = SearchSpace(name="timing", model=model, **searched)
    study, rng = (
        write_study(path, describe_study(space, dataset, {}, demo=False), dataset),
        np.random.default_rng(0),
    )
    stays = dataset.read("development")
    stay_index, few = StayIndex(stays), stays.slice(0, 500)
    plan = FoldPlan(space.folds, space.seed)
    folds = [fold.validation for fold in stay_index.folds(plan)]
    table = stay_index.table.take(np.concatenate(folds))
    fold_of = np.repeat(range(space.folds), list(map(len, folds)))
    table = table.append_column("fold", pa.array(fold_of))
    scores = 1.2 * np.asarray(table["label"]) + rng.standard_normal(len(table)) - 2.5
    for run in planned_runs(space):
        run.searched = space.sample(run.variant, run.index)
        run.status = "pruned" if run.index % 4 else "finished"
        run.epochs = [_epoch(rng, number) for number in range(1, 5 if run.index % 4 else 21)]
        risks = pa.array(expit(rng.normal(scores, 0.3)))
        folder = study.folder(run)
        predictions = parquet_bytes(table.append_column("risk", risks))
        write_atomically(folder.predictions("validation"), predictions)
        write_atomically(folder.path / "run.json", run.model_dump_json())
    study = Study(path)
    for trial in study.best_trials().values():
        job = Job(study.settings(trial.first), study.manifest.columns, 0, plan, folder)
        shard = Shard.load(few, StayIndex(few), job.schema, job.settings.inputs, DistContext())
        learner = build_learner(job, shard.stay_index.folds(plan)[:1], shard, DistContext())
        if job.settings.model.classical:
            learner.train_epoch(1, [0])
        weights = learner.export(0)
        for fold in range(space.folds):
            write_atomically(study.folder(trial.first).weights(fold), weights)

    def retrain(name, job):
        weights = study.folder(study.winner.first).weights(0).read_bytes()
        write_atomically(job.folder.weights(0), weights)
        return 1

    if final:
        final_fit.build_model(study, retrain)
    return study


def _epoch(rng, number):
    score = 0.8 - 0.1 / number + 0.005 * rng.random()
    return Epoch(
        epoch=number,
        score=score,
        folds={fold: {"auc": score} for fold in range(5)},
        best_epochs=(number,) * 5,
        finished=number == 20,
        parameters=None,
        training_seconds=1,
        seconds=1,
        ended_at=0,
    )
