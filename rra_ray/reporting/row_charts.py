"""The parts of a figure that gives each model or input a named row."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rra_ray.reporting.canvas import (
    BOTTOM,
    COLOURS,
    COLUMN,
    GREY,
    LEFT,
    LINE,
    RIGHT,
    TOP,
    inches,
    line_count,
    place,
    wrapped,
)
from rra_ray.stats.intervals import Interval

_NAME_INCHES = 1.3


@dataclass(frozen=True)
class Rows:
    labels: list[str]

    @classmethod
    def named(cls, names: Sequence[str]) -> Self:
        return cls([wrapped(name, _NAME_INCHES, 3) for name in names])

    @property
    def margin(self) -> float:
        return max(LEFT, max(map(inches, self.labels)) + 0.2)

    @property
    def height(self) -> float:
        return len(self.labels) * (LINE * line_count(self.labels) + 0.07) + 0.1

    def label(self, axes: Axes) -> None:
        axes.set_yticks(range(len(self.labels)), self.labels)
        axes.set(ylim=(len(self.labels) - 0.5, -0.5))


def row_plots(*plots: tuple[Sequence[str], str]) -> tuple[Figure, list[Axes]]:
    """One above the other in a column, each with the names of its rows and its axis label."""
    rows = [Rows.named(names) for names, _ in plots]
    margin = max(own.margin for own in rows)
    width = COLUMN - margin - RIGHT
    labels = [wrapped(label, width + RIGHT, 4, points=8) for _, label in plots]
    heights = [
        TOP + own.height + BOTTOM + 0.14 * label.count("\n")
        for own, label in zip(rows, labels, strict=True)
    ]
    figure = Figure((COLUMN, sum(heights)))
    for number, (own, label) in enumerate(zip(rows, labels, strict=True)):
        axes = place(figure, margin, sum(heights[:number]) + TOP, width, own.height)
        axes.set(xlabel=label)
        axes.locator_params("x", nbins=int(width / 0.5))
        own.label(axes)
        if len(plots) > 1:
            letter = chr(ord("A") + number)
            axes.text((0.02 - margin) / width, 1, letter, size=9, transform=axes.transAxes)
    return figure, figure.axes


def whiskers(axes: Axes, intervals: Sequence[Interval], first_row: int = 0) -> None:
    values, lows, highs = np.reshape(intervals, (-1, 3)).T
    rows = first_row + np.arange(len(values))
    gaps = np.full(len(rows), np.nan)
    axes.plot(np.c_[lows, highs, gaps].ravel(), rows.repeat(3), color=COLOURS[0])
    axes.plot(values, rows, "o", color=COLOURS[0], markersize=3.5)


def zero_line(axes: Axes) -> None:
    axes.axvline(0, color=GREY, linestyle="--", linewidth=0.8)
