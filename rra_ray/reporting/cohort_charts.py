"""The cohort's flow diagram."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from rra_ray.reporting.blocks import Row, cell_text
from rra_ray.reporting.canvas import COLOURS, COLUMN, LINE, line_count, place, wrapped
from rra_ray.reporting.material import MERGING

_EDGE, _PADDING, _ARROW = 0.04, 0.06, 0.26
_WIDTH = COLUMN - 2 * _EDGE
_INK = COLOURS[6]


def flow(rows: Sequence[Row]) -> Figure:
    """From the rows of the flow's table, so that it shows no count that the table withholds.

    Rows after the first that exclude nothing are the parts of the split.
    """
    parts = [row for row in rows[1:] if row.get("Excluded") is None]
    levels = [[row] for row in rows[: len(rows) - len(parts)]] + [parts] * bool(parts)
    figure = Figure((COLUMN, 1))
    axes = place(figure, 0, 0, COLUMN, 1, xticks=[], yticks=[], frameon=False)
    top = _EDGE
    for number, level in enumerate(levels):
        width = (_WIDTH - 2 * _PADDING * (len(level) - 1)) / len(level)
        texts = [_words(row, width) for row in level]
        height = LINE * line_count(texts) + 2 * _PADDING
        for column, (row, text) in enumerate(zip(level, texts, strict=True)):
            left = _EDGE + column * (width + 2 * _PADDING)
            axes.add_patch(Rectangle((left, top), width, height, fill=False, linewidth=0.7))
            axes.text(left + width / 2, top + height / 2, text, ha="center", va="center")
            if number:
                _arrow(axes, left + width / 2, top, row)
        top += height + _ARROW
    bottom = top - _ARROW + _EDGE
    figure.set_figheight(bottom)
    axes.set(xlim=(0, COLUMN), ylim=(bottom, 0))
    return figure


def _words(row: Row, width: float) -> str:
    step = wrapped(cell_text(row["Step"]), width - 2 * _PADDING, lines=20)
    return f"{step}\n{cell_text(row['Stays'])} stays"


def _arrow(axes: Axes, across: float, tip: float, row: Row) -> None:
    axes.plot([across, across], [tip - _ARROW, tip - 0.04], color=_INK, linewidth=0.7)
    axes.plot(across, tip - 0.035, "v", color=_INK, markersize=3)
    if excluded := row.get("Excluded"):
        rules = cell_text(row["Step"]).split("; ")
        fates = sorted({"merged" if rule == MERGING else "excluded" for rule in rules})
        words = f"{cell_text(excluded)} {' or '.join(fates)}"
        axes.text(across + 0.1, tip - _ARROW / 2, words, va="center")
