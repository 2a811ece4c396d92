"""Whole studies, trained in this process without Ray."""

from threadpoolctl import threadpool_limits

from rra_ray.config.space import SearchSpace
from rra_ray.data.folds import FoldPlan, StayIndex
from rra_ray.study import final_fit
from rra_ray.study.identity import describe_study, write_study
from rra_ray.study.plan import next_runs
from rra_ray.study.run import Epoch
from rra_ray.study.run_store import RunStore
from rra_ray.study.study import Study
from rra_ray.study.tables import write_tables
from rra_ray.training.job import Job
from rra_ray.training.worker import lone_worker

LOGISTIC = {"model.kind": "logistic"}
BLIND = LOGISTIC | {"inputs.channels": ["mean_bp"], "inputs.demographics": False}


def build_study(path, dataset, pruned=lambda run: False, **settings):
    """Creates or extends the study at `path`."""
    space = SearchSpace.parse({"name": "example", "folds": 3} | settings, "the test")
    study = write_study(path, describe_study(space, dataset, {}, demo=False), dataset)
    return train_study(study, dataset, pruned)


# These models are too small to share out, and on a busy machine threads wait for each other.
@threadpool_limits.wrap(limits=1)
def train_study(study, dataset, pruned=lambda run: False):
    space, stays, store = study.space, dataset.read("development"), RunStore(study)
    worker = lone_worker(stays, StayIndex(stays), gpu=False)
    while runs := next_runs(space, store.runs):
        for run in runs:
            run.searched = space.sample(run.variant, run.index)
            plan = FoldPlan(space.folds, space.seed, space.outer_folds, run.outer_fold)
            job = Job(
                study.settings(run),
                study.manifest.columns,
                run.seed,
                plan,
                study.folder(run),
                space.objective,
            )
            while run.status == "running":
                result = worker.reach(job, len(run.epochs) + 1)
                run.epochs.append(
                    Epoch(**dict(result), seconds=result.training_seconds, ended_at=0)
                )
                if result.finished or pruned(run):
                    run.status = "finished" if result.finished else "pruned"
            store.save(run)

    def retrain(name, job):
        worker.reach(job, job.settings.train.max_epochs)
        return 1

    final_fit.build_model(study, retrain)
    write_tables(study)
    return Study(study.path)
