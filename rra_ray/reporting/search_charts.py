"""Figures of the search."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from rra_ray.config.objective import Objective
from rra_ray.data.features import Array
from rra_ray.reporting.canvas import COLOURS, GREY, panels, short
from rra_ray.study.run import Run


@dataclass(frozen=True)
class Effect:
    """A setting's value and effect in each trial."""

    setting: str
    epoch: int
    values: list[Any]
    effects: Array
    scale: str | None
    """None for a choice."""

    @property
    def choices(self) -> dict[str, Array]:
        numeric = all(isinstance(value, int | float) for value in self.values)
        order = sorted(self.values, key=None if numeric else str)
        texts = np.array(list(map(str, self.values)))
        return {str(value): self.effects[texts == str(value)] for value in order}


def learning_curves(
    variants: Mapping[str, list[Run]], best: Collection[str], objective: Objective
) -> Figure:
    figure, axes = panels(list(variants), 2.5, shared=True)
    for panel, runs in zip(axes, variants.values(), strict=True):
        lines = [
            np.array([(epoch.epoch, objective.sign * epoch.score) for epoch in run.epochs])
            for run in runs
        ]
        panel.add_collection(LineCollection(lines, color=GREY, linewidth=0.9))
        stops = [line[-1] for line, run in zip(lines, runs, strict=True) if run.status == "pruned"]
        panel.plot(*np.reshape(stops, (-1, 2)).T, "x", color=COLOURS[1], markersize=5)
        for line in (line for line, run in zip(lines, runs, strict=True) if run.trial in best):
            panel.plot(*line.T, color=COLOURS[0], linewidth=2.2)
        panel.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        panel.set(xlabel="Epoch")
    axes[0].set(ylabel=f"Validation {objective.words}")
    return figure


def effects(settings: list[Effect], objective: Objective) -> Figure:
    figure, axes = panels([f"{e.setting}, epoch {e.epoch}" for e in settings], 2.3, shared=True)
    for panel, own in zip(axes, settings, strict=True):
        panel.axhline(0, color=GREY, linestyle="--", linewidth=1)
        places = own.values
        if own.scale is None:
            names = list(own.choices)
            places = [names.index(str(value)) for value in own.values]
            panel.set_xticks(range(len(names)), list(map(short, names)))
            panel.set(xlim=(-0.5, len(names) - 0.5))
        elif own.scale == "log":
            panel.set_xscale("log")
            decades = np.log10(max(places) / min(places))
            steps = (1,) if decades > 2 else (1, 2, 5) if decades > 0.7 else range(1, 10)
            panel.xaxis.set(major_locator=LogLocator(subs=steps), minor_locator=NullLocator())
            panel.xaxis.set_major_formatter("{x:g}")
        panel.plot(places, own.effects, "o", color=COLOURS[0], alpha=0.6, markersize=4.5)
    axes[0].set(ylabel=f"{objective.heading} against the mean")
    return figure
