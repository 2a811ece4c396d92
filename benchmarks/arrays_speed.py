"""Time `from_arrays` on 100,000 simulated stays of 48 hours and 34 channels.

python benchmarks/arrays_speed.py [RUNS]

Every value is a different random number, which compresses worst. `sparse` measures a fifth of the
hours, as ICU data do, and `dense` all of them. It prints the median of 3 runs, unless told.
"""

import statistics
import sys
import time
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from rra_ray import from_arrays

STAYS, HOURS, CHANNELS = 100_000, 48, 34


def run(series, static, labels):
    with TemporaryDirectory() as folder:
        started = time.perf_counter(), time.process_time()
        options = {"label_meaning": "chance", "simulated": True, "out": f"{folder}/data"}
        from_arrays(series, labels, static=static, patient_ids=static.index // 2, **options)
        return time.perf_counter() - started[0], time.process_time() - started[1]


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    series = rng.random((STAYS, HOURS, CHANNELS), np.float32)
    static = pd.DataFrame({"age": rng.integers(18, 90, STAYS), "sex": rng.choice([*"FM"], STAYS)})
    labels = rng.random(STAYS) < 0.1
    for name, measured in (("dense", 1), ("sparse", 0.2)):
        series[series > measured] = np.nan
        runs = [run(series, static, labels) for _ in range(int(sys.argv[1]) if sys.argv[1:] else 3)]
        wall, cpu = map(statistics.median, zip(*runs, strict=True))
        print(f"{name}: {wall:.1f} s, {cpu:.1f} CPU seconds")
