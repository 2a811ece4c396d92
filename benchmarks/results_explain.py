"""`rra-ray explain` on many channels, and `rra-ray predict --reasons` on many stays.

python benchmarks/results_explain.py [--channels 200] [--stays 20000] [FAMILY...]

Each is the whole command with its default settings, once, from start to exit. The stays are
simulated, and the added channels are noise that is measured in every hour of every stay, so no
work is spared. The networks are untrained, which costs as much as trained ones.
"""

import argparse
import os
import resource
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
from harness import scratch, simulate
from results_synthetic import synthetic_study

from rra_ray.data.dataset import Dataset
from rra_ray.data.draft import Part
from rra_ray.data.request import Request
from rra_ray.data.schema import Channel
from rra_ray.data.sources.simulated import read_simulated
from rra_ray.data.writer import write_dataset

FAMILIES = ("smtaformer", "tandem", "lstm", "lightgbm")


def wide_dataset(channels, stays=4000):
    draft, rng = (
        read_simulated(Request(source="simulated", stays=stays), None),
        np.random.default_rng(0),
    )
    added = [Channel(name=f"noise_{n}", normal=0) for n in range(len(draft.channels), channels)]
    noise_CNT = rng.standard_normal((len(added), stays, draft.hours), "f").round(1)
    parts = [Part(own.stays, np.concatenate([own.grid_CNT, noise_CNT])) for own in draft.parts]
    wide = replace(draft, channels=(*draft.channels, *added), parts=parts)
    write_dataset(wide, folder := scratch(), lambda *_: None)
    return Dataset(folder)


def run(words, *arguments):
    def cpu():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    command = [sys.executable, "-c", "from rra_ray.cli import main; main()", *map(str, arguments)]
    started, used = time.perf_counter(), cpu()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    print(f"{words}: {time.perf_counter() - started:.1f} s, {cpu() - used:.1f} CPU s", flush=True)


def study_of(family, dataset, **options):
    return synthetic_study(scratch() / "study", dataset, variants=0, kind=family, **options)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=FAMILIES)
    parser.add_argument("--channels", type=int, default=200, help="for explain; 0 skips it")
    parser.add_argument("--stays", type=int, default=20_000, help="for predict; 0 skips it")
    given = parser.parse_args()
    os.environ["XDG_STATE_HOME"] = str(scratch())
    if given.channels:
        wide = wide_dataset(given.channels)
        for family in given.families:
            path = study_of(family, wide, final=False).path
            run(f"{family}, explain on {given.channels} channels", "explain", path)
    if given.stays:
        trained_on, new = simulate(1000, seed=1), simulate(given.stays)
        for family in given.families:
            predict = "predict", study_of(family, trained_on).path, new.path
            out = "--out", scratch() / "risks.csv"
            run(f"{family}, 3 reasons for {given.stays:,} stays", *predict, *out, "--reasons", 3)
