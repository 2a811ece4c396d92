"""What each CPU shortcut of the published model is worth, by turning it off.

python -m benchmarks.tricks [DATASET]

CPU seconds on one core, the median of five turns. An epoch trains one of five folds and scores its
validation stays. Without a dataset, 500 stays are simulated.
"""

import statistics
import sys
import time
from contextlib import nullcontext
from unittest.mock import patch

import torch

from benchmarks.harness import Setup, simulate
from rra_ray.data.dataset import Dataset
from rra_ray.models import risk_model, transformer

TURNS = 5


def plain_mix(queries, keys, values):
    sequences, hours, width = queries.shape
    scores = keys.view(sequences, -1, width) @ queries.mT
    weights = scores.view(sequences, hours, -1).softmax(1).view_as(scores)
    return weights.mT @ values.view(sequences, -1, width)


def main(dataset):
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    setup = Setup(dataset)
    learner = setup.learner()
    without = {
        "nothing": nullcontext(),
        "oneDNN's products": patch.object(risk_model, "onednn_products", nullcontext),
        "attention's own passes": patch.object(transformer, "mix", plain_mix),
        "the first layer's tables": patch.object(transformer, "_tables_pay", lambda *_: False),
        "slices that stay in cache": patch.object(transformer, "_SLICE_BYTES", 2**60),
        "finding repeats at all": patch.object(learner.networks[0].model.network, "repeats", None),
    }
    seconds = {name: [] for name in without}
    for _ in range(1 + TURNS):
        for name, change in without.items():
            with change:
                started = time.process_time()
                learner.train_epoch(1, [0])
                trained = time.process_time()
                learner.risks(0, setup.folds[0].validation)
                seconds[name].append([time.process_time() - own for own in (started, trained)])
    medians = {
        name: [statistics.median(part) for part in zip(*own[1:], strict=True)]
        for name, own in seconds.items()
    }
    print(f"{'Without':28} epoch  scoring")
    for name, own in medians.items():
        epoch, scoring = (a / b for a, b in zip(own, medians["nothing"], strict=True))
        print(f"{name:28} {epoch:.2f}x  {scoring:.2f}x")


if __name__ == "__main__":
    main(Dataset(sys.argv[1]) if sys.argv[1:] else simulate(500))
