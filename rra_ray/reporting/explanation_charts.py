"""Figures of an explanation."""

from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure

from rra_ray.analysis.explain.record import AttentionMap, Fluctuation
from rra_ray.reporting.canvas import COLOURS, FULL, GREY, HALF, panels, short, single
from rra_ray.reporting.variant_charts import whisker
from rra_ray.stats.intervals import Interval

MAX_ROWS = 30


def attention(weights: AttentionMap, permutation: Mapping[str, Interval]) -> Figure:
    shown = _notable(weights, permutation)
    channels, rows = [weights.channels[index] for index in shown], [0, *(1 + own for own in shown)]
    tokens = ["static vector", *channels]
    figure = Figure((FULL, _height(len(tokens)) + 0.5), layout="constrained")
    heat, mean, loss = figure.subplots(1, 3, sharey=True)
    heads = np.arange(len(weights.heads))
    colours = heat.pcolormesh(
        heads + 1,
        np.arange(len(tokens)),
        np.transpose(weights.heads)[rows],
        cmap="RdBu_r",
        norm=CenteredNorm(weights.uniform),
    )
    scale = figure.colorbar(colours, ax=heat, location="top", label="Weight; white is uniform")
    scale.ax.locator_params(nbins=4)
    heat.set(xlabel="Head of the first fold's model", xticks=heads + 1)
    _name_rows(heat, tokens)
    mean.barh(range(len(tokens)), np.take(weights.overall, rows), 0.65, color=COLOURS[5])
    mean.axvline(weights.uniform, color=COLOURS[6], linestyle="--", linewidth=1, label="uniform")
    mean.axvline(weights.channel_mean, color=COLOURS[1], linewidth=1, label="channels' mean")
    mean.set(xlabel="Weight over all heads and folds")
    mean.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    _whiskers(loss, [permutation[name] for name in channels], first_row=1)
    return figure


def losses(permutation: Mapping[str, Interval]) -> Figure:
    permutation = dict(islice(permutation.items(), MAX_ROWS))
    figure, axes = single(HALF, _height(len(permutation)))
    _whiskers(axes, list(permutation.values()))
    _name_rows(axes, list(permutation))
    return figure


def ablation(changed: Mapping[str, float]) -> Figure:
    changed = dict(islice(changed.items(), MAX_ROWS))
    figure, axes = single(HALF, _height(len(changed)))
    axes.barh(range(len(changed)), list(changed.values()), 0.65, color=COLOURS[0])
    axes.set(xlabel="Share of predictions that change", xlim=(0, None))
    _name_rows(axes, list(changed))
    return figure


def distributions(channels: Sequence[Fluctuation], groups: tuple[str, str]) -> Figure:
    figure, axes = panels([own.channel for own in channels], 1.9, shared=True)
    for panel, own in zip(axes, channels, strict=True):
        for name, curve, colour in zip(groups, own.curves, COLOURS, strict=False):
            panel.plot(*curve, ".-", color=colour, label=short(name))
        panel.set(xlabel=own.unit, ylim=(0, 1))
    axes[0].set(ylabel="Share of stays")
    figure.legend(handles=list(axes[0].lines), loc="outside upper center", ncols=2)
    return figure


def _notable(weights: AttentionMap, permutation: Mapping[str, Interval]) -> list[int]:
    """The channels that rank highest by either measure, in the dataset's order."""
    measures = [weights.overall[1:], [permutation[name].value for name in weights.channels]]
    best_rank = np.negative(measures).argsort(stable=True).argsort().min(0)
    return sorted(best_rank.argsort(stable=True)[:MAX_ROWS].tolist())


def _height(rows: int) -> float:
    return 1.0 + 0.22 * rows


def _name_rows(axes: Axes, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), list(map(short, names)))
    axes.set(ylim=(len(names) - 0.5, -0.5))


def _whiskers(axes: Axes, intervals: Sequence[Interval], first_row: int = 0) -> None:
    axes.axvline(0, color=GREY, linestyle="--", linewidth=1)
    for row, interval in enumerate(intervals, start=first_row):
        whisker(axes, row, interval, COLOURS[0])
    axes.set(xlabel="AUC lost when permuted")
