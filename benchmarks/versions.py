"""A small `tune`, and `predict`, side by side with another checkout of rra-ray.

python -m benchmarks.versions OTHER_CHECKOUT

Whole commands on simulated stays, in turns, as medians of three. The other checkout retrains its
final model, so this one is timed both with `refit: true` and with its default.
"""

import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.harness import RRA_RAY, scratch

HERE = Path(__file__).parents[1]


def seconds(checkout, *words):
    environment = os.environ | {"PYTHONPATH": str(checkout), "XDG_STATE_HOME": str(scratch())}
    started = time.perf_counter()
    command = [RRA_RAY, *map(str, words)]
    subprocess.run(command, env=environment, cwd=scratch(), capture_output=True, check=True)
    return time.perf_counter() - started


def main(other):
    datasets = {stays: scratch() / "data" for stays in (2000, 20_000)}
    for seed, (stays, folder) in enumerate(datasets.items()):
        seconds(other, "prepare", "simulated", "--stays", stays, "--seed", seed, "--out", folder)
    small = [other / "tests/search/nano.yaml", "--data", datasets[2000]]
    small += ["--set", "trials=1", "--set", "train.max_epochs=2"]
    arms = {"other": [other], "retrained": [HERE, "--set", "refit=true"], "averaged": [HERE]}
    times = defaultdict(list)
    for _ in range(3):
        for name, (checkout, *options) in arms.items():
            study = scratch() / "study"
            times["tune", name].append(seconds(checkout, "tune", *small, "--out", study, *options))
            for stays, folder in datasets.items():
                words = "predict", study, folder, "--out", scratch() / "risks.csv"
                times[f"predict {stays:,}", name].append(seconds(checkout, *words))
    for (command, name), own in sorted(times.items()):
        print(f"{command}, {name}: {statistics.median(own):.1f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
