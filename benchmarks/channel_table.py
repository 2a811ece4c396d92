"""Print the table of docs/channels.md: every channel as the three open demos hold it.

python benchmarks/channel_table.py DATA

DATA holds the folders mimic3-demo, mimic4-demo and eicu-demo.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from rra_ray import prepare
from rra_ray.data.channels import CONCEPTS

SOURCES = {"mimic3": "MIMIC-III", "mimic4": "MIMIC-IV", "eicu": "eICU"}


def describe(name, values_NT):
    measured = ~np.isnan(values_NT)
    coverage, values = f"{measured.any(axis=1).mean():.0%}", values_NT[measured]
    if not measured.any():
        return "none"
    if CONCEPTS[name].hourly == "state":
        if CONCEPTS[name].discrete:
            return f"{coverage}: 1 in {values.mean():.1%} of hours"
        if not len(values := values[values > 0]):
            return f"{coverage}: never given"
    low, median, high = (f"{float(f'{x:.3g}'):g}" for x in np.percentile(values, [1, 50, 99]))
    return f"{coverage}: {median} ({low} to {high})"


def column(source, data):
    with TemporaryDirectory() as folder:
        cohort = Path(folder, "cohort.yaml")
        cohort.write_text("{window: first, channels: all}")
        dataset = prepare(source, data / f"{source}-demo", out=Path(folder, "out"), cohort=cohort)
        stays = dataset.read()
    names = [channel.name for channel in dataset.manifest.channels]
    cells = {name: describe(name, np.array(stays[name].to_pylist(), float)) for name in names}
    return f"{SOURCES[source]}, {len(stays):,} stays", cells


def row(*cells):
    print("|", " | ".join(cells), "|")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    columns = dict(column(source, data) for source in SOURCES)
    row("Channel", "Sets", "Unit", "Kept", "Normal", *columns)
    print("|---" * (5 + len(columns)) + "|")
    for name, concept in CONCEPTS.items():
        if any(name in cells for cells in columns.values()):
            kept = f"{concept.low:g} to {concept.high:g}"
            found = [cells.get(name, "none") for cells in columns.values()]
            row(
                f"`{name}`",
                ", ".join(concept.sets),
                concept.unit,
                kept,
                f"{concept.normal:g}",
                *found,
            )
