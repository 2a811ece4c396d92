"""The look that all figures share, and turning one into files."""

import io
import math
import re
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's colours, which readers with any colour vision can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#222222", "#8C6D31")
GREY = "#8A929B"
HALF, FULL = 5.0, 10.0
_LABEL_CHARACTERS = 32
_STYLE: dict[str, Any] = {
    "text.parse_math": False,
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.titlesize": 10,
    "axes.titley": 1.0,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "lines.linewidth": 1.6,
    "svg.fonttype": "none",
    "svg.hashsalt": "rra-ray",
    "pdf.fonttype": 42,
    "savefig.dpi": 150,
}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


@contextmanager
def drawing() -> Iterator[None]:
    """A user's matplotlibrc, which may send text through TeX, has no say."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def single(width: float = HALF, height: float = 3.9) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="constrained")
    return figure, figure.add_subplot()


def panels(
    titles: Sequence[str], height: float = 2.2, *, shared: bool = False
) -> tuple[Figure, list[Axes]]:
    rows = math.ceil(len(titles) / 5)
    columns = math.ceil(len(titles) / rows)
    figure = Figure((FULL, 0.6 + rows * height), layout="constrained")
    axes: list[Axes] = []
    for number, title in enumerate(titles):
        first = axes[0] if shared and axes else None
        axes.append(panel := figure.add_subplot(rows, columns, number + 1, sharey=first))
        panel.set_title(short(title))
        panel.locator_params(nbins=4)
        panel.tick_params(labelleft=not (shared and number % columns))
    return figure, axes


def short(name: str) -> str:
    return name if len(name) <= _LABEL_CHARACTERS else f"{name[: _LABEL_CHARACTERS - 1]}…"


def legend(axes: Axes, place: Any = "best") -> None:
    """By hand, since matplotlib would hide a name that starts with an underscore."""
    names = {line: str(line.get_label()) for line in axes.lines}
    named = {line: name for line, name in names.items() if not re.fullmatch(r"_child\d+", name)}
    if named:
        texts = axes.legend(list(named), ["name"] * len(named), loc=place).get_texts()
        for text, name in zip(texts, named.values(), strict=True):
            text.set_text(name)


def export(figure: Figure, footer: str, formats: Sequence[str]) -> dict[str, bytes]:
    lines = textwrap.fill(footer, int(figure.get_figwidth() * 18))
    figure.supxlabel(lines, x=0.01, ha="left", fontsize=7, color="#5B6470")
    if layout := figure.get_layout_engine():
        # Laid out once, and not again for each format.
        layout.execute(figure)
        figure.set_layout_engine(None)
    files = {}
    for name in formats:
        figure.savefig(file := io.BytesIO(), format=name, metadata=_UNDATED.get(name))
        files[name] = file.getvalue()
    if "svg" in files:
        # XML cannot hold the control characters that a user's name may.
        files["svg"] = re.sub(rb"[\x00-\x09\x0b-\x1f]", b" ", files["svg"])
    return files
