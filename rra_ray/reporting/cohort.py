"""Who was studied: the cohort's flow and the patients' characteristics."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rra_ray.analysis.attributes import numbers
from rra_ray.config.words import capitalised, told_apart
from rra_ray.reporting.blocks import Block, Row, Table
from rra_ray.reporting.disclosure import POOLING, Counts
from rra_ray.reporting.material import Material
from rra_ray.stats.small_cells import MIN_CELL, is_small


def cohort_blocks(material: Material) -> Iterator[Block]:
    yield _flow(material)
    # Never the whole cohort beside a part of it: the rest would follow by subtraction.
    yield _characteristics(material.counts["validation"], "development", "development stays")
    for findings in material.held_out:
        yield _characteristics(material.counts[findings.name], findings.name, findings.title)


def _flow(material: Material) -> Table:
    steps, development = material.flow, len(material.validation.stays)
    rows: list[Row] = [
        {"Step": step.rule, "Stays": step.stays, "Excluded": before.stays - step.stays}
        for before, step in zip([steps[0], *steps], steps, strict=False)
    ]
    rows[0]["Excluded"] = None
    if test := steps[-1].stays - development:
        rows.append({"Step": "Of these, for development", "Stays": development})
        rows.append({"Step": "Of these, held out for testing", "Stays": test})
    note = f"A rule that excludes fewer than {MIN_CELL} stays is joined with its neighbour."
    return Table("cohort-flow", "Cohort flow", rows, note)


def _characteristics(counts: Counts, name: str, heading: str) -> Table:
    frame, labels = counts.stays.frame, counts.stays.labels
    columns = {"All": labels >= 0, "Positive": labels == 1, "Negative": labels == 0}
    cells = {column: f"{chosen.sum():,}" for column, chosen in columns.items()}
    named = told_apart([*map(str, numbers(frame)), *counts.groups])
    words = {name: capitalised(own) for name, own in named.items()}
    rows: list[Row] = [{"Characteristic": "Stays", "Group": "", **cells}]
    for feature, values in numbers(frame).items():
        if not is_small(labels[values.notna()]):
            cells = {column: _quartiles(values[chosen]) for column, chosen in columns.items()}
            row: Row = {"Characteristic": words[str(feature)], "Group": "median (quartiles)"}
            rows.append(row | cells)
    for feature, groups in counts.groups.items():
        for group, members in groups.items():
            cells = {
                column: f"{chosen[members].sum():,} ({chosen[members].sum() / chosen.sum():.1%})"
                for column, chosen in columns.items()
            }
            rows.append({"Characteristic": words[feature], "Group": group, **cells})
    note = f"Counts are of stays, with their share of the column. {POOLING}"
    rows = [] if is_small(labels) else rows
    return Table(f"characteristics-{name}", f"Characteristics, {heading}", rows, note)


def _quartiles(values: "pd.Series[float]") -> str:
    low, median, high = (
        np.format_float_positional(value, precision=3, fractional=False, trim="-")
        for value in values.quantile([0.25, 0.5, 0.75])
    )
    return f"{median} ({low} to {high})"
