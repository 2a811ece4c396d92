"""A lone trial's epoch on one core and on two, with scoring and the checkpoint; simulated stays.

python -m benchmarks.cores [KIND ...]
"""

import os
import sys

# As in a worker. Libraries read these when they are imported.
os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

from benchmarks.harness import scratch, side_by_side, simulate
from rra_ray.config.train import TrialSettings
from rra_ray.data.folds import FoldPlan, StayIndex
from rra_ray.training.job import Job, RunFolder
from rra_ray.training.worker import lone_worker

# A small forest's time goes on scikit-learn's Python, which threads cannot share.
CASES = [("smtaformer", 200), ("tandem", 1000), ("lstm", 1000), ("lightgbm", 1000)]
CASES += [("random_forest", 1000), ("random_forest", 5000)]


def epochs(dataset, kind, cores, results):
    """What trains the next epoch of five folds, or fits a classical model anew."""
    stays, schema = dataset.read("development"), dataset.manifest.columns
    settings = TrialSettings(model={"kind": kind}, train={"patience": 100})
    worker, folder = lone_worker(stays, StayIndex(stays), gpu=False), scratch()

    def train():
        own = RunFolder(scratch() if settings.model.classical else folder)
        job = Job(settings, schema, 0, FoldPlan(5, 0), own)
        results.append(worker.reach(job, len(results) + 1, cores).folds)

    return train


def main(kinds):
    cases = [(kind, stays) for kind, stays in CASES if kind in kinds or not kinds]
    datasets = {stays: simulate(stays) for stays in {stays for _, stays in cases}}
    print(f"{'':14} stays  one core  two cores")
    warm = set()
    for kind, stays in cases:
        results = {1: [], 2: []}
        work = {n: epochs(datasets[stays], kind, n, own) for n, own in results.items()}
        seconds = side_by_side(work, warm_up=int(kind not in warm))
        warm.add(kind)
        assert results[1] == results[2], "The cores changed a result."
        one, two = seconds.values()
        print(f"{kind:14} {stays:5} {one:7.2f} s {two:8.2f} s {one / two:5.2f}x", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
