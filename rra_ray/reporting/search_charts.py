"""Figures of the search."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from rra_ray.config.objective import Objective
from rra_ray.data.features import Array
from rra_ray.reporting.canvas import COLOURS, GREY, inches, panels, wrapped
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
    figure, axes = panels(list(variants), 1.4, shared=True)
    for panel, runs in zip(axes, variants.values(), strict=True):
        lines = [
            np.array([(epoch.epoch, objective.sign * epoch.score) for epoch in run.epochs])
            for run in runs
        ]
        panel.add_collection(LineCollection(lines, color=GREY, linewidth=0.6))
        stops = [line[-1] for line, run in zip(lines, runs, strict=True) if run.status == "pruned"]
        panel.plot(*np.reshape(stops, (-1, 2)).T, "x", color=COLOURS[1], markersize=3.5)
        for line in (line for line, run in zip(lines, runs, strict=True) if run.trial in best):
            panel.plot(*line.T, color=COLOURS[0], linewidth=1.6)
        panel.xaxis.set_major_locator(MaxNLocator(3, integer=True))
        panel.set(xlabel="Epoch")
    axes[0].set(ylabel=f"Validation {objective.words}")
    return figure


def effects(settings: list[Effect], objective: Objective) -> Figure:
    figure, axes = panels([f"{e.setting}, epoch {e.epoch}" for e in settings], 1.4, shared=True)
    for panel, own in zip(axes, settings, strict=True):
        panel.axhline(0, color=GREY, linestyle="--", linewidth=0.8)
        places = own.values
        if own.scale is None:
            names = list(own.choices)
            places = [names.index(str(value)) for value in own.values]
            room = panel.get_position().width * figure.get_figwidth() / len(names)
            if max(map(inches, names)) < room:
                panel.set_xticks(range(len(names)), names)
            else:
                slanted = [wrapped(name, 0.7, 1) for name in names]
                panel.set_xticks(range(len(names)), slanted, rotation=25, ha="right")
            panel.set(xlim=(-0.5, len(names) - 0.5))
        elif own.scale == "log":
            panel.set(xscale="log", xlabel="Log scale")
            # A panel has room for two such numbers, and these show the range that was tried.
            panel.margins(x=0.15)
            panel.set_xticks([min(places), max(places)])
            panel.xaxis.set(major_formatter="{x:.2g}", minor_locator=NullLocator())
        panel.plot(places, own.effects, "o", color=COLOURS[0], alpha=0.6, markersize=3)
    axes[0].set(ylabel=f"{objective.heading} against the mean")
    return figure
