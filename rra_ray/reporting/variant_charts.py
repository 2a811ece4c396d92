"""Figures that compare variants."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rra_ray.data.features import Array
from rra_ray.reporting.canvas import (
    COLOURS,
    GREY,
    inches,
    legend,
    legend_below,
    legend_height,
    square,
    wrapped,
)
from rra_ray.reporting.row_charts import row_plots, whiskers, zero_line
from rra_ray.stats.comparison import Comparison
from rra_ray.stats.curves import GRID
from rra_ray.stats.intervals import Interval

# They tell curves apart on a page without colour.
_DASHES = ("-", "--", "-.", ":")
# A legend whose width and height add up to less stays clear of the diagonal.
_CORNER_INCHES = 2.0


def forest(means: Mapping[str, Interval], pairs: Sequence[Comparison]) -> Figure:
    measure = pairs[0].objective.heading
    if len({pair.first for pair in pairs}) == 1:
        gaps = [pair.second for pair in pairs], f"{measure} of {pairs[0].first} minus this model's"
    elif len({pair.second for pair in pairs}) == 1:
        gaps = [pair.first for pair in pairs], f"{measure} minus that of {pairs[0].second}"
    else:
        gaps = [f"{pair.first} minus {pair.second}" for pair in pairs], f"{measure} difference"
    figure, (upper, lower) = row_plots((list(means), measure), gaps)
    whiskers(upper, list(means.values()))
    zero_line(lower)
    whiskers(lower, [pair.difference for pair in pairs])
    return figure


def roc(curves: Mapping[str, list[Array]]) -> Figure:
    figure, axes = _banded(curves, "lower right")
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.6)
    axes.set(xlabel="1 \N{MINUS SIGN} specificity", ylabel="Sensitivity")
    return figure


def precision_recall(curves: Mapping[str, list[Array]], prevalence: float) -> Figure:
    figure, axes = _banded(curves, None)
    axes.axhline(prevalence, color=GREY, linestyle="--", linewidth=0.8)
    axes.set(xlabel="Recall", ylabel="Precision")
    return figure


def _banded(curves: Mapping[str, list[Array]], free_corner: str | None) -> tuple[Figure, Axes]:
    names = [wrapped(name, 2.2) for name in curves]
    height = legend_height(names)
    inside = free_corner and max(map(inches, names)) + height < _CORNER_INCHES
    figure, axes = square(below=0 if inside else height)
    for name, fits, colour, dash in zip(names, curves.values(), cycle(COLOURS), cycle(_DASHES)):
        mean, sd = np.mean(fits, 0), np.std(fits, 0)
        axes.fill_between(GRID, mean - sd, mean + sd, color=colour, alpha=0.13, linewidth=0)
        axes.plot(GRID, mean, dash, color=colour, label=name)
    axes.set(xlim=(0, 1), ylim=(0, 1.01))
    if inside:
        legend(axes, free_corner)
    else:
        legend_below(figure, axes)
    return figure, axes
