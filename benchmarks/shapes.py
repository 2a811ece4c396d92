"""SMTAFormer's epoch at odd shapes, through `rra-ray tune`, beside plain PyTorch on one core.

python -m benchmarks.shapes

An epoch trains three folds of 400 simulated stays and scores their validation stays; ours also
writes its checkpoint. Times are medians of three epochs, after a first that does not count.
"""

import os
import statistics
from itertools import pairwise

import yaml

from benchmarks.harness import RRA_RAY, Setup, scratch, simulate
from benchmarks.search import timed
from benchmarks.search_peers import plain_epochs, scaled
from rra_ray import Study
from rra_ray.training.device import keep_freed_memory

# Width, heads, layers and hours. The last was never timed while the code was tuned.
SHAPES = [(24, 3, 2, 37), (40, 5, 1, 29), (48, 2, 3, 19), (28, 7, 2, 23)]
FOLDS, TRAIN = 3, {"max_epochs": 4}


def sections(width, heads, layers, hours):
    model = {"width": width, "heads": heads, "layers": layers}
    return {"model": model, "inputs": {"last_hours": hours}}


def ours(dataset):
    """Every shape's epochs, in seconds, from one study with a variant for each."""
    variants = {
        f"shape{place}": {
            f"{section}.{key}": value
            for section, own in sections(*shape).items()
            for key, value in own.items()
        }
        for place, shape in enumerate(SHAPES)
    }
    space = {"name": "shapes", "folds": FOLDS, "train": TRAIN, "trials": 1, "asha": None}
    (file := scratch() / "shapes.yaml").write_text(yaml.safe_dump(space | {"variants": variants}))
    out = scratch() / "study"
    timed([RRA_RAY, "tune", file, "--data", dataset.path, "--out", out, "--address", "local"])
    runs = {run.variant: run for run in Study(out).runs.values()}
    return [[epoch.seconds for epoch in runs[name].epochs[1:]] for name in variants]


def plain(dataset, shape):
    setup = Setup(dataset, folds=FOLDS, train=TRAIN, **sections(*shape))
    ends = [row["seconds"] for row in plain_epochs(setup.settings, *scaled(setup))]
    return [end - start for start, end in pairwise(ends)]


def main():
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    keep_freed_memory()  # It speeds up the peer too.
    dataset, ratios = simulate(400), []
    print("width heads layers hours  plain, s  ours, s  ratio")
    for shape, own in zip(SHAPES, ours(dataset), strict=True):
        peer, own = statistics.median(plain(dataset, shape)), statistics.median(own)
        ratios.append(peer / own)
        print("{:5} {:5} {:6} {:5} {:9.2f} {:8.2f} {:5.2f}x".format(*shape, peer, own, peer / own))
    print(f"Geometric mean {statistics.geometric_mean(ratios):.2f}x")


if __name__ == "__main__":
    main()
