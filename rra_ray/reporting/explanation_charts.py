"""Figures of an explanation."""

from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure

from rra_ray.analysis.explain.record import AttentionMap, Fluctuation
from rra_ray.reporting.canvas import (
    BOTTOM,
    COLOURS,
    FULL,
    RIGHT,
    legend_below,
    legend_height,
    panels,
    place,
    wrapped,
)
from rra_ray.reporting.row_charts import Rows, row_plots, whiskers, zero_line
from rra_ray.stats.intervals import Interval

MAX_ROWS = 30
_LOSS = "AUC lost when permuted"


def attention(weights: AttentionMap, permutation: Mapping[str, Interval]) -> Figure:
    shown = _notable(weights, permutation)
    channels, rows = [weights.channels[index] for index in shown], [0, *(1 + own for own in shown)]
    tokens = Rows.named(["Static features", *channels])
    above, gap = 0.58, 0.3
    width = (FULL - tokens.margin - RIGHT - 2 * gap) / 3
    figure = Figure((FULL, above + tokens.height + BOTTOM))
    heat, mean, loss = (
        place(figure, tokens.margin + number * (width + gap), above, width, tokens.height)
        for number in range(3)
    )
    heads = np.arange(len(weights.heads))
    colours = heat.pcolormesh(
        heads + 1,
        np.arange(len(rows)),
        np.transpose(weights.heads)[rows],
        cmap="RdBu_r",
        norm=CenteredNorm(weights.uniform),
    )
    scale = place(figure, tokens.margin, above - 0.17, width, 0.09)
    figure.colorbar(colours, scale, location="top", label="Weight; white is uniform")
    scale.locator_params(nbins=3)
    heat.set(xlabel="Head, in the first fold", xticks=heads[:: 1 + len(heads) // 10] + 1)
    tokens.label(heat)
    mean.barh(range(len(rows)), np.take(weights.overall, rows), 0.65, color=COLOURS[5])
    mean.axvline(weights.uniform, color=COLOURS[6], linestyle="--", linewidth=0.8, label="Uniform")
    mean.axvline(weights.channel_mean, color=COLOURS[1], linewidth=0.8, label="Channels' mean")
    mean.legend(loc="lower center", bbox_to_anchor=(0.5, 1))
    zero_line(loss)
    whiskers(loss, [permutation[name] for name in channels], first_row=1)
    for axes, label in ((mean, "Weight, all heads and folds"), (loss, _LOSS)):
        axes.set(xlabel=label, ylim=heat.get_ylim(), yticks=[])
        axes.locator_params("x", nbins=3)
    return figure


def losses(permutation: Mapping[str, Interval]) -> Figure:
    permutation = dict(islice(permutation.items(), MAX_ROWS))
    figure, (axes,) = row_plots((list(permutation), _LOSS))
    zero_line(axes)
    whiskers(axes, list(permutation.values()))
    return figure


def ablation(changed: Mapping[str, float]) -> Figure:
    changed = dict(islice(changed.items(), MAX_ROWS))
    figure, (axes,) = row_plots((list(changed), "Share of predictions that change"))
    axes.barh(range(len(changed)), list(changed.values()), 0.65, color=COLOURS[0])
    axes.set(xlim=(0, None))
    return figure


def distributions(channels: Sequence[Fluctuation], groups: tuple[str, str]) -> Figure:
    names = [wrapped(name, 2.2, 3) for name in groups]
    titles = [own.channel for own in channels]
    figure, axes = panels(titles, 1.0, shared=True, below=legend_height(names))
    for panel, own in zip(axes, channels, strict=True):
        for name, curve, colour in zip(names, own.curves, COLOURS, strict=False):
            panel.plot(*curve, ".-", color=colour, label=name, markersize=3)
        panel.set(xlabel=wrapped(own.unit, 1.1, 1, points=8), ylim=(0, 1))
    axes[0].set(ylabel="Share of stays")
    legend_below(figure, axes[0])
    return figure


def _notable(weights: AttentionMap, permutation: Mapping[str, Interval]) -> list[int]:
    """The channels that rank highest by either measure, in the dataset's order."""
    measures = [weights.overall[1:], [permutation[name].value for name in weights.channels]]
    best_rank = np.negative(measures).argsort(stable=True).argsort().min(0)
    return sorted(best_rank.argsort(stable=True)[:MAX_ROWS].tolist())
