"""Figures of the final model."""

import numpy as np
from matplotlib.figure import Figure

from rra_ray.data.features import Array
from rra_ray.reporting.canvas import COLOURS, GREY, legend, single
from rra_ray.stats.curves import net_benefit


def calibration(risks: Array, rates: Array) -> Figure:
    figure, axes = single()
    top = min(1.0, 1.1 * float(np.max([risks, rates])))
    axes.plot([0, top], [0, top], "--", color=GREY, linewidth=1)
    axes.plot(risks, rates, "o-", color=COLOURS[0], markersize=4, clip_on=False)
    axes.set(xlabel="Mean predicted risk", ylabel="Observed rate", xlim=(0, top), ylim=(0, top))
    return figure


def decision(thresholds: Array, benefit: Array, prevalence: float) -> Figure:
    figure, axes = single()
    top = float(np.clip(4 * prevalence, 0.3, 0.95))
    grid = np.linspace(0, top)
    # At a threshold of zero every stay is flagged.
    axes.plot([*thresholds, 0], [*benefit, prevalence], color=COLOURS[0], label="the model")
    flag_all = net_benefit(prevalence, 1 - prevalence, grid)
    axes.plot(grid, flag_all, color=COLOURS[1], label="flag every stay")
    axes.axhline(0, color=GREY, linestyle="--", linewidth=1, label="flag none")
    axes.set(xlabel="Risk threshold", ylabel="Net benefit")
    axes.set(xlim=(0, top), ylim=(-0.2 * prevalence, 1.1 * prevalence))
    legend(axes, "upper right")
    return figure
