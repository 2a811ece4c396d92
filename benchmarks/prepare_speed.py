"""Time the whole of `rra-ray prepare mimic3` against a bare pandas scan of its tables of readings.

python benchmarks/prepare_mimic_generator.py FOLDER --rows 50000000
python benchmarks/prepare_speed.py FOLDER pandas rra all
python benchmarks/prepare_speed.py FOLDER pandas rra all --channels labs,treatments

Each run is a fresh process, timed from its start to its exit. Peak memory is as Linux reports it.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from rra_ray.data.channels import CONCEPTS, choose_channels

# The leanest scan that pandas allows: four columns, no dates parsed, and nothing kept.
PANDAS_SCAN = """
import json
import sys
import pandas as pd

for path, columns, items in json.loads(sys.argv[1]):
    chunks = pd.read_csv(path, usecols=columns, chunksize=1_000_000)
    print(sum(len(chunk[chunk["ITEMID"].isin(items)]) for chunk in chunks))
"""
TABLES = {
    "chartevents": ("CHARTEVENTS", "ICUSTAY_ID CHARTTIME VALUENUM"),
    "labevents": ("LABEVENTS", "SUBJECT_ID CHARTTIME VALUENUM"),
    "outputevents": ("OUTPUTEVENTS", "ICUSTAY_ID CHARTTIME VALUE"),
    "inputevents_cv": ("INPUTEVENTS_CV", "ICUSTAY_ID CHARTTIME RATE"),
    "inputevents": ("INPUTEVENTS_MV", "ICUSTAY_ID STARTTIME ENDTIME"),
    "procedureevents": ("PROCEDUREEVENTS_MV", "ICUSTAY_ID STARTTIME ENDTIME"),
}


def scans(folder, channels):
    """Each file that the channels need, with its columns and the items wanted of it."""
    concepts = [CONCEPTS[name] for name in choose_channels(channels.split(","), CONCEPTS)]
    for table, (file, columns) in TABLES.items():
        entries = [entry for concept in concepts for entry in concept.mimic.get(table, ())]
        if items := [int(item) for entry in entries for item in entry.items]:
            yield str(folder / f"{file}.csv.gz"), ["ITEMID", *columns.split()], items


def command(contender, folder, channels, out):
    if contender == "pandas":
        return [sys.executable, "-c", PANDAS_SCAN, json.dumps(list(scans(folder, channels)))]
    prepare = [Path(sys.executable).with_name("rra-ray"), "prepare", "mimic3", folder]
    return [*prepare, "--cohort", contender, "--channels", channels, "--out", out]


def measure(arguments):
    start = time.perf_counter()
    process = subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"This failed: {arguments}")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("contenders", nargs="+", help="pandas, or the name of a cohort")
    parser.add_argument("--channels", default="rra")
    arguments = parser.parse_args()
    for contender in arguments.contenders:
        with TemporaryDirectory() as out:
            seconds, gigabytes = measure(
                command(contender, arguments.folder, arguments.channels, out)
            )
        print(f"{contender:8} {seconds:6.1f} s {gigabytes:5.2f} GB", flush=True)
