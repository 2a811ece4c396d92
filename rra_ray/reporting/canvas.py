"""The look that all figures share, and turning one into files.

Figures are drawn at the size at which a journal prints them. Their margins are set in inches, so
that plots line up side by side, and because a layout engine would draw each figure twice more.
"""

import io
import math
import re
import textwrap
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

# The backends are imported here, and not on first use, so that `tune` loads them while it trains.
import matplotlib.backends.backend_pdf
import matplotlib.backends.backend_svg
import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

# Okabe and Ito's colours, which readers with any colour vision can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#222222", "#8C6D31")
GREY = "#8A929B"
COLUMN, FULL = 85 / 25.4, 170 / 25.4
LEFT, RIGHT, TOP, BOTTOM = 0.6, 0.14, 0.1, 0.44
"""The room around a plot, for its ticks and labels."""
POINTS = 7
LINE = 1.2 * POINTS / 72
_STYLE: dict[str, Any] = {
    "text.parse_math": False,
    "font.size": POINTS,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.labelsize": 8,
    "axes.titlesize": POINTS,
    "axes.titley": 1.0,
    "axes.titlepad": 4,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "legend.fontsize": POINTS,
    "lines.linewidth": 1.2,
    "svg.fonttype": "none",
    "svg.hashsalt": "rra-ray",
    "pdf.fonttype": 42,
    "savefig.dpi": 150,
}


@contextmanager
def drawing() -> Iterator[None]:
    """A user's matplotlibrc, which may send text through TeX, has no say."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def place(
    figure: Figure, left: float, top: float, width: float, height: float, **shared: Any
) -> Axes:
    """A plot, in inches from the figure's upper left corner."""
    across, down = figure.get_size_inches()
    box = (left / across, 1 - (top + height) / down, width / across, height / down)
    return figure.add_axes(box, **shared)


def square(below: float = 0) -> tuple[Figure, Axes]:
    side = COLUMN - LEFT - RIGHT
    figure = Figure((COLUMN, TOP + side + BOTTOM + below))
    return figure, place(figure, LEFT, TOP, side, side)


def panels(
    titles: Sequence[str], height: float = 1.2, *, shared: bool = False, below: float = 0
) -> tuple[Figure, list[Axes]]:
    """Up to six fit one column, if they share their vertical axis."""
    width, most = (COLUMN, 2) if shared and len(titles) <= 6 else (FULL, 4 if shared else 3)
    rows = math.ceil(len(titles) / most)
    columns = math.ceil(len(titles) / rows)
    left, gap = LEFT + 0.1, 0.22 if shared else LEFT
    own_width = (width - left - RIGHT - gap * (columns - 1)) / columns
    titles = [wrapped(title, own_width + 0.15, 3) for title in titles]
    above = TOP + LINE * line_count(titles)
    pitch = above + height + BOTTOM
    figure = Figure((width, rows * pitch + below))
    axes: list[Axes] = []
    for number, title in enumerate(titles):
        row, column = divmod(number, columns)
        corner = left + column * (own_width + gap), above + row * pitch
        first = axes[0] if shared and axes else None
        axes.append(panel := place(figure, *corner, own_width, height, sharey=first))
        panel.set_title(title)
        panel.locator_params(nbins=3)
        panel.tick_params(labelleft=not (shared and column))
    return figure, axes


def inches(text: str, points: float = POINTS) -> float:
    font = FontProperties(size=points)
    measure = text_to_path.get_text_width_height_descent
    return max(measure(line, font, ismath=False)[0] for line in text.split("\n")) / 72


def wrapped(text: str, width: float, lines: int = 2, points: float = POINTS) -> str:
    """Broken to fit `width` inches, and cut short only if `lines` cannot hold it."""
    text = re.sub(r"[\s\x00-\x1f]+", " ", text)
    broken, characters = text, len(text)
    while (needed := inches(broken, points)) > width and characters > 2:
        characters = max(2, min(characters - 1, int(characters * width / needed) + 2))
        parts = textwrap.wrap(text, characters)
        if len(parts) > lines:
            parts[lines - 1 :] = [f"{parts[lines - 1]}…"]
        broken = "\n".join(parts)
    return broken


def line_count(texts: Sequence[str]) -> int:
    return max(text.count("\n") for text in texts) + 1


def legend(axes: Axes, loc: Any, **options: Any) -> None:
    """By hand, since matplotlib would hide a name that starts with an underscore."""
    names = {line: str(line.get_label()) for line in axes.lines}
    named = {line: name for line, name in names.items() if not re.fullmatch(r"_child\d+", name)}
    if named:
        texts = axes.legend(list(named), ["name"] * len(named), loc=loc, **options).get_texts()
        for text, name in zip(texts, named.values(), strict=True):
            text.set_text(name)


def legend_height(names: Sequence[str]) -> float:
    return sum(LINE * (line_count([name]) + 0.45) for name in names) + 0.08


def legend_below(figure: Figure, axes: Axes) -> None:
    """In the room that `below` left."""
    corner = {"bbox_to_anchor": (LEFT / figure.get_figwidth(), 0), "borderpad": 0}
    legend(axes, "lower left", bbox_transform=figure.transFigure, **corner)


def export(
    draw: Callable[[], Figure], formats: Sequence[str], description: str, stamp: str
) -> dict[str, bytes]:
    """The description goes into each file's properties. Only a `stamp` is printed on it."""
    figure = draw()
    if stamp:
        _stamp(figure, stamp)
    properties: dict[str, Any] = {
        "svg": {"Date": None, "Description": description},
        "pdf": {"CreationDate": None, "Subject": description},
    }
    files = {}
    for name in formats:
        figure.savefig(file := io.BytesIO(), format=name, metadata=properties.get(name))
        files[name] = file.getvalue()
    if "svg" in files:
        # XML cannot hold the control characters that a user's name may.
        files["svg"] = re.sub(rb"[\x00-\x09\x0b-\x1f]", b" ", files["svg"])
    return files


def _stamp(figure: Figure, words: str) -> None:
    """On a strip that is added above the plots."""
    width, height = figure.get_size_inches()
    words = wrapped(words, width - 0.1, 4)
    taller = height + LINE * line_count([words]) + 0.03
    for axes in figure.axes:
        left, bottom, across, up = axes.get_position().bounds
        axes.set_position((left, bottom * height / taller, across, up * height / taller))
    figure.set_figheight(taller)
    figure.text(1 - 0.05 / width, 1 - 0.02 / taller, words, ha="right", va="top", color="#8A5200")
