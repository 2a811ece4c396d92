"""Time the whole of `rra-ray prepare mimic3` against a bare pandas scan of CHARTEVENTS alone.

python benchmarks/prepare_mimic_generator.py FOLDER --rows 50000000
python benchmarks/prepare_speed.py FOLDER pandas rra all

Each run is a fresh process, timed from its start to its exit. Peak memory is as Linux reports it.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from rra_ray.data.channels import CHANNEL_SETS, CONCEPTS

# The leanest scan that pandas allows: four columns, no dates parsed, and nothing kept.
PANDAS_SCAN = """
import sys
import pandas as pd

items = [int(item) for item in sys.argv[2:]]
columns = ["ICUSTAY_ID", "ITEMID", "CHARTTIME", "VALUENUM"]
chunks = pd.read_csv(sys.argv[1], usecols=columns, chunksize=1_000_000)
print(sum(len(chunk[chunk["ITEMID"].isin(items)]) for chunk in chunks))
"""


def command(contender, folder, out):
    if contender == "pandas":
        items = [
            i
            for c in CHANNEL_SETS["rra"]
            for e in CONCEPTS[c].mimic["chartevents"]
            for i in e.items
        ]
        return [sys.executable, "-c", PANDAS_SCAN, folder / "CHARTEVENTS.csv.gz", *items]
    rra_ray = Path(sys.executable).with_name("rra-ray")
    return [rra_ray, "prepare", "mimic3", folder, "--cohort", contender, "--out", out]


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
    arguments = parser.parse_args()
    for contender in arguments.contenders:
        with TemporaryDirectory() as out:
            seconds, gigabytes = measure(command(contender, arguments.folder, out))
        print(f"{contender:8} {seconds:6.1f} s {gigabytes:5.2f} GB", flush=True)
