"""Figures that compare variants."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rra_ray.data.features import Array
from rra_ray.reporting.canvas import COLOURS, FULL, GREY, legend, short, single
from rra_ray.stats.comparison import Comparison
from rra_ray.stats.curves import GRID
from rra_ray.stats.intervals import Interval


def forest(means: Mapping[str, Interval], pairs: Sequence[Comparison]) -> Figure:
    figure = Figure((FULL, 1.0 + 0.3 * len(means)), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    for row, interval in enumerate(means.values()):
        whisker(left, row, interval, COLOURS[row % len(COLOURS)])
    for row, pair in enumerate(pairs, start=1):
        whisker(right, row, pair.difference, COLOURS[row % len(COLOURS)])
    left.set_yticks(range(len(means)), list(map(short, means)))
    measure = pairs[0].objective.heading
    left.set(xlabel=measure, ylim=(len(means) - 0.5, -0.5))
    right.axvline(0, color=GREY, linestyle="--", linewidth=1)
    right.set(xlabel=f"{measure} of {short(pairs[0].first)} minus this model's")
    return figure


def whisker(axes: Axes, row: int, interval: Interval, colour: str) -> None:
    axes.plot([interval.low, interval.high], [row, row], color=colour)
    axes.plot(interval.value, row, "o", color=colour, markersize=5)


def roc(curves: Mapping[str, list[Array]]) -> Figure:
    figure, axes = _banded(curves)
    axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
    axes.set(xlabel="1 - specificity", ylabel="Sensitivity")
    legend(axes, "lower right")
    return figure


def precision_recall(curves: Mapping[str, list[Array]], prevalence: float) -> Figure:
    figure, axes = _banded(curves)
    axes.axhline(prevalence, color=GREY, linestyle="--", linewidth=1)
    axes.set(xlabel="Recall", ylabel="Precision")
    legend(axes, "upper right")
    return figure


def _banded(curves: Mapping[str, list[Array]]) -> tuple[Figure, Axes]:
    figure, axes = single()
    for (name, fits), colour in zip(curves.items(), COLOURS, strict=False):
        mean, sd = np.mean(fits, 0), np.std(fits, 0)
        axes.fill_between(GRID, mean - sd, mean + sd, color=colour, alpha=0.13, linewidth=0)
        axes.plot(GRID, mean, color=colour, label=short(name))
    axes.set(xlim=(0, 1), ylim=(0, 1.01))
    return figure, axes
