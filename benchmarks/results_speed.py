"""Wall time of `rra-ray report`, and of `predict` beside the plain model.

python benchmarks/results_speed.py report --stays 10000
python benchmarks/results_speed.py predict --stays 100000
"""

import argparse
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import torch
from harness import scratch, side_by_side, simulate
from plain import PlainSMTAFormer
from results_synthetic import synthetic_study

import rra_ray
from rra_ray.data.features import encode
from rra_ray.models.inputs import Scaler
from rra_ray.study.final_model import read_card


def time_report(stays, repeats):
    """The whole command, start-up included, on 100 trials and an evaluated test split."""
    study = synthetic_study(scratch() / "study", simulate(stays, hours=2), width=8, layers=1)
    rra_ray.evaluate(study)
    command = [Path(sys.executable).with_name("rra-ray"), "report", study.path]
    work = {"report": lambda: subprocess.run(command, check=True, capture_output=True)}
    return side_by_side(work, repeats, warm_up=0)


def time_predict(stays, repeats, batches):
    """rra-ray goes from Parquet to CSV; the peer only runs its model, on tensors made before."""
    dataset = simulate(stays)
    study = synthetic_study(scratch() / "study", simulate(1000, seed=1), variants=1, trials=1)
    settings, schema = read_card(study).settings, dataset.manifest.columns
    features = encode(dataset.read(), schema, settings.inputs).map(torch.from_numpy)
    scaler = Scaler(schema, settings.inputs)
    scaler.fit(scaler.moments(features, torch.arange(min(stays, 1000))))
    static, series, _ = scaler(features)
    model, predict = PlainSMTAFormer(settings.model, scaler.layout).eval(), rra_ray.predict

    @torch.inference_mode()
    def plain(size):
        return torch.cat(list(map(model, static.split(size), series.split(size)))).sigmoid()

    work = {"rra-ray": lambda: predict(study, dataset, out=scratch() / "risks.csv")}
    work |= {f"plain, batches of {size}": partial(plain, size) for size in batches}
    return side_by_side(work, repeats, warm_up=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["report", "predict"])
    parser.add_argument("--stays", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument(
        "--batches", type=int, nargs="+", default=[8, 32], help="of the plain model"
    )
    options = parser.parse_args()
    os.environ["XDG_STATE_HOME"] = str(scratch())
    if options.what == "report":
        seconds = time_report(options.stays, options.repeats)
    else:
        seconds = time_predict(options.stays, options.repeats, options.batches)
    for name, value in seconds.items():
        print(f"{name}: {value:.2f} s for {options.stays:,} stays")
