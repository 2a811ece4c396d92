"""The report's time and files, side by side with another checkout of rra-ray.

python -m benchmarks.report OTHER_CHECKOUT

Two studies of three variants on 2,000 simulated stays: one as `tune` leaves it, and one evaluated
and explained. Each report is the first in a new process, timed after the imports that `tune` makes
while it trains. The checkouts take turns, and each figure is the median of five.
"""

import os
import shutil
import statistics
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from benchmarks.harness import scratch

HERE = Path(__file__).parents[1]
BUILD = """
import pathlib, shutil, rra_ray
from tests.commands.building import BLIND, LOGISTIC, build_study
build_study(
    pathlib.Path("tuned").absolute(),
    rra_ray.prepare("simulated", out="data", stays=2000, hours=6),
    model={"width": 8, "heads": 2, "layers": 1, "fusion": "saf"},
    train={"max_epochs": 4, "batch_size": 128},
    variants={
        "logistic": LOGISTIC,
        "network": {"search": {"train.lr": {"choice": [0.01, 0.02]}}},
        "blind": BLIND,
    },
)
shutil.copytree("tuned", "explained")
rra_ray.evaluate("explained")
rra_ray.explain("explained", stays=300)
"""
TIME = """
import sys, time, rra_ray
from rra_ray.reporting.build import write_report
study, wall, cpu = rra_ray.Study(sys.argv[1]), time.perf_counter(), time.process_time()
write_report(study)
print(time.perf_counter() - wall, time.process_time() - cpu)
"""


def run(checkout, folder, *words):
    environment = os.environ | {"PYTHONPATH": str(checkout), "XDG_STATE_HOME": str(folder)}
    command = [sys.executable, "-c", *words]
    return subprocess.check_output(command, env=environment, cwd=folder, text=True)


def main(other):
    arms = {"other": (other, scratch()), "this": (HERE, scratch())}
    for checkout, folder in arms.values():
        run(checkout, folder, BUILD)
    times, files = defaultdict(list), {}
    for _ in range(5):
        for study in ("tuned", "explained"):
            for name, (checkout, folder) in arms.items():
                shutil.rmtree(report := folder / study / "report", ignore_errors=True)
                times[study, name].append(
                    list(map(float, run(checkout, folder, TIME, study).split()))
                )
                files[study, name] = len(list(report.rglob("*.*")))
    for (study, name), own in times.items():
        wall, cpu = map(statistics.median, zip(*own, strict=True))
        print(f"{study}, {name}: {wall:.2f} s, {cpu:.2f} s of CPU, {files[study, name]} files")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
