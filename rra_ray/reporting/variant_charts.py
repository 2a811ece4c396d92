"""Figures that compare variants."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rra_ray.reporting.canvas import COLOURS, FULL, GREY, legend, short, single
from rra_ray.stats.comparison import Comparison
from rra_ray.stats.curves import GRID, Band
from rra_ray.stats.intervals import Interval


def forest(aucs: Mapping[str, Interval], pairs: Sequence[Comparison]) -> Figure:
    figure = Figure((FULL, 1.0 + 0.3 * len(aucs)), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    for row, interval in enumerate(aucs.values()):
        whisker(left, row, interval, COLOURS[row % len(COLOURS)])
    for row, pair in enumerate(pairs, start=1):
        whisker(right, row, pair.difference, COLOURS[row % len(COLOURS)])
    left.set_yticks(range(len(aucs)), list(map(short, aucs)))
    left.set(xlabel="AUC", ylim=(len(aucs) - 0.5, -0.5))
    right.axvline(0, color=GREY, linestyle="--", linewidth=1)
    right.set(xlabel=f"AUC of {short(pairs[0].first)} minus this model's")
    return figure


def whisker(axes: Axes, row: int, interval: Interval, colour: str) -> None:
    axes.plot([interval.low, interval.high], [row, row], color=colour)
    axes.plot(interval.value, row, "o", color=colour, markersize=5)


def roc(bands: Mapping[str, Band]) -> Figure:
    figure, axes = _banded(bands)
    axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
    axes.set(xlabel="1 - specificity", ylabel="Sensitivity")
    legend(axes, "lower right")
    return figure


def precision_recall(bands: Mapping[str, Band], prevalence: float) -> Figure:
    figure, axes = _banded(bands)
    axes.axhline(prevalence, color=GREY, linestyle="--", linewidth=1)
    axes.set(xlabel="Recall", ylabel="Precision")
    legend(axes, "upper right")
    return figure


def _banded(bands: Mapping[str, Band]) -> tuple[Figure, Axes]:
    figure, axes = single()
    for (name, band), colour in zip(bands.items(), COLOURS, strict=False):
        low, high = band.mean - band.sd, band.mean + band.sd
        axes.fill_between(GRID, low, high, color=colour, alpha=0.13, linewidth=0)
        axes.plot(GRID, band.mean, color=colour, label=short(name))
    axes.set(xlim=(0, 1), ylim=(0, 1.01))
    return figure, axes
