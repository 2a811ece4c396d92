"""The hourly readings of the most oscillating stays. This is patient data."""

import numpy as np

from rra_ray.analysis.explain.oscillation import Positives
from rra_ray.config.words import column_words
from rra_ray.reporting.canvas import COLOURS, drawing, export, legend, panels

_STAYS_A_CHANNEL = 3


def draw_traces(positives: Positives, outcome: str, file_format: str) -> bytes:
    group = positives.compared[0]
    rows = np.flatnonzero(positives.group_B == group)
    with drawing():
        figure, axes = panels(
            [column_words(channel.name) for channel in positives.channels], height=1.8
        )
        for index, (channel, panel) in enumerate(zip(positives.channels, axes, strict=True)):
            most = rows[np.argsort(-positives.fluctuation_BC[rows, index])[:_STAYS_A_CHANNEL]]
            stays = positives.table.take(most).select(["stay_id", channel.name]).to_pylist()
            for stay, colour in zip(stays, COLOURS, strict=False):
                values = np.array(stay[channel.name], float)
                hours = np.flatnonzero(~np.isnan(values))
                panel.plot(hours, values[hours], ".-", color=colour, label=stay["stay_id"])
            panel.set(xlabel="Hour", ylabel=channel.unit)
            low, high = panel.get_ylim()
            panel.set_ylim(low, high + 0.6 * (high - low))
            legend(panel, "upper left", handlelength=1, borderpad=0)
        stamp = f"PATIENT DATA, not to be shared. {group}. Outcome: {outcome}"
        return export(lambda: figure, [file_format], stamp, stamp)[file_format]
