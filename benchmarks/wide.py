"""Every command, for every source and model family, at growing sizes, on made-up stays.

python -m benchmarks.wide [--python] STAYS...

Each is a fresh process, timed from start to exit; with --python it calls the function instead of
the command. Memory is the peak proportional set size of all its processes.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import yaml

from benchmarks.harness import RRA_RAY, scratch
from benchmarks.wide_exports import SOURCES, write_export
from rra_ray.config.kinds import KINDS

FAMILIES = {
    "smtaformer": {"layers": 1, "hours_per_token": 4},
    "tandem": {"kind": "tandem", "hours_per_token": 4},
    "lstm": {"kind": "lstm"},
    **{kind: {"kind": kind} for kind in KINDS if KINDS[kind].classical},
}


def arguments_of(python, name, positional, options):
    if python:
        call = f"import rra_ray; rra_ray.{name}(*{positional!r}, **{options!r})"
        return [sys.executable, "-c", call]
    flags = [word for key, value in options.items() for word in (f"--{key}", str(value))]
    return [RRA_RAY, name, *positional, *flags]


def measure(python, name, *positional, **options):
    options = {key: str(own) if isinstance(own, Path) else own for key, own in options.items()}
    arguments = arguments_of(python, name, list(map(str, positional)), options)
    log, peak, started = scratch() / "log", 0, time.perf_counter()
    with log.open("w") as output:
        process = psutil.Popen(arguments, stdout=output, stderr=subprocess.STDOUT)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(own.memory_full_info().pss for own in family))
        with suppress(psutil.TimeoutExpired):
            # Reading the memory of many processes takes time of its own.
            process.wait(2 if name == "tune" else 0.2)
    assert not process.returncode, log.read_text()
    return f"{name} {time.perf_counter() - started:.1f} s {peak / 1e9:.1f} GB"


def time_sources(python, stays):
    """Returns the simulated dataset."""
    for source in SOURCES:
        folder = scratch()
        path = write_export(source, folder, stays)
        print(stays, source, measure(python, "prepare", source, path, out=folder / "out"), sep="; ")
        shutil.rmtree(folder)
    data = scratch() / "data"
    made = measure(python, "prepare", "simulated", out=data, stays=stays)
    print(stays, "simulated", made, sep="; ")
    return data


def time_family(python, stays, data, family):
    folder = scratch()
    space = {"model": FAMILIES[family], "folds": 2, "train": {"max_epochs": 1}}
    (folder / "space.yaml").write_text(yaml.safe_dump(space))
    study = folder / "study"
    timings = [
        measure(python, "tune", folder / "space.yaml", data=data, out=study, address="local"),
        *(measure(python, name, study) for name in ("evaluate", "explain", "report")),
        measure(python, "predict", study, data, out=folder / "risks.csv"),
    ]
    print(stays, family, *timings, sep="; ", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", action="store_true")
    parser.add_argument("stays", type=int, nargs="+")
    given = parser.parse_args()
    os.environ["XDG_STATE_HOME"] = str(scratch())
    for count in given.stays:
        simulated = time_sources(given.python, count)
        for name in FAMILIES:
            time_family(given.python, count, simulated, name)
