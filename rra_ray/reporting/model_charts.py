"""Figures of the final model."""

import numpy as np
from matplotlib.figure import Figure

from rra_ray.data.features import Array
from rra_ray.reporting.canvas import COLOURS, GREY, legend, square
from rra_ray.stats.curves import net_benefit


def calibration(risks: Array, rates: Array) -> Figure:
    figure, axes = square()
    top = min(1.0, 1.1 * float(np.max([risks, rates])))
    axes.plot([0, top], [0, top], "--", color=GREY, linewidth=0.8)
    axes.plot(risks, rates, "o-", color=COLOURS[0], markersize=3.5, clip_on=False)
    axes.locator_params(nbins=5)
    axes.set(xlabel="Mean predicted risk", ylabel="Observed rate", xlim=(0, top), ylim=(0, top))
    return figure


def decision(thresholds: Array, benefit: Array, prevalence: float) -> Figure:
    figure, axes = square()
    top = float(np.clip(4 * prevalence, 0.3, 0.95))
    grid = np.linspace(0, top)
    # At a threshold of zero every stay is flagged.
    axes.plot([*thresholds, 0], [*benefit, prevalence], color=COLOURS[0], label="The model")
    flag_all = net_benefit(prevalence, 1 - prevalence, grid)
    axes.plot(grid, flag_all, "-.", color=COLOURS[1], label="Flag every stay")
    axes.axhline(0, color=GREY, linestyle="--", linewidth=0.8, label="Flag none")
    axes.locator_params(nbins=5)
    axes.set(xlabel="Risk threshold", ylabel="Net benefit")
    axes.set(xlim=(0, top), ylim=(-0.2 * prevalence, 1.1 * prevalence))
    legend(axes, "upper right")
    return figure
