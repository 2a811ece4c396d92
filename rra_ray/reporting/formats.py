"""A table as CSV, Markdown and LaTeX, in which a user's text stays text."""

import re
import unicodedata

import pandas as pd

from rra_ray.reporting.blocks import Cell, Spread, Table
from rra_ray.stats.intervals import Interval
from rra_ray.study.spreadsheet import csv_text

# More digits would give away the counts behind a ratio.
_DIGITS = 4
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}", "`": r"\textasciigrave{}", "±": r"$\pm$"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)
_SIGNS = {
    "≤": "leq",
    "≥": "geq",
    "≠": "neq",
    "≈": "approx",
    "→": "to",
    "\N{MINUS SIGN}": "mathord-",
}
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"


def as_csv(table: Table, outcome: str) -> str:
    rows = [
        {key: value for column, cell in row.items() for key, value in _fields(column, cell).items()}
        | {"label_name": outcome}
        for row in table.rows
    ]
    frame = pd.DataFrame(rows, dtype=object)
    return csv_text(frame[[*frame.columns.drop("label_name"), "label_name"]])


def as_markdown(table: Table, outcome: str) -> str:
    def line(cells: list[str]) -> str:
        return f"| {' | '.join(map(_markdown, cells))} |"

    rule = f"|{'|'.join('---:' if numeric else '---' for numeric in table.numeric)}|"
    lines = [f"**{_markdown(table.title)}**", "", line(table.columns), rule]
    return "\n".join([*lines, *map(line, table.texts), "", _markdown(_note(table, outcome)), ""])


def as_latex(table: Table, outcome: str) -> str:
    def line(cells: list[str]) -> str:
        return " & ".join(map(_latex, cells)) + r" \\"

    alignment = "".join(
        "r" if numeric else "l" if max(map(len, texts)) < 50 else r"p{0.5\linewidth}"
        for numeric, texts in zip(table.numeric, zip(*table.texts, strict=True), strict=True)
    )
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs,graphicx} and, in pdfLaTeX, \usepackage[T1]{fontenc}.",
            r"\begin{table}\centering\small",
            rf"\caption{{{_latex(table.title)}. {_latex(_note(table, outcome))}}}",
            r"\resizebox*{!}{\ifdim\totalheight>.8\textheight.8\textheight\else\totalheight\fi}{%",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\toprule",
            line(table.columns),
            r"\midrule",
            *map(line, table.texts),
            r"\bottomrule",
            r"\end{tabular}}}",
            r"\end{table}",
            "",
        ]
    )


def _fields(column: str, cell: Cell) -> dict[str, object]:
    """An interval or a spread takes a column for each of its numbers."""
    if isinstance(cell, Interval | Spread):
        names = [column, *(f"{column} {part}" for part in cell._fields[1:])]
        return {name: round(number, _DIGITS) for name, number in zip(names, cell, strict=True)}
    if isinstance(cell, float):
        return {column: round(cell, _DIGITS) or float(f"{cell:.1g}")}
    return {column: cell}


def _note(table: Table, outcome: str) -> str:
    return f"Outcome: {outcome}. {table.note}".strip()


def _one_line(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f]+", " ", text)


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", _one_line(text))


def _latex(text: str) -> str:
    escaped = unicodedata.normalize("NFC", _one_line(text)).translate(_LATEX)
    return re.sub(r"[^ -~]", _latex_character, re.sub(r"([-,'])(?=\1)", r"\1{}", escaped))


def _latex_character(match: re.Match[str]) -> str:
    """pdfLaTeX stops at a character that it lacks, and knows little beyond European letters."""
    character = match[0]
    if character in _GREEK:
        name = unicodedata.name(character).split()[-1].lower().replace("lamda", "lambda")
        return f"$\\{name.title() if character.isupper() else name}$"
    if character in _SIGNS:
        return f"$\\{_SIGNS[character]}$"
    if not character.isprintable():
        return ""
    if any(character.encode(page, "ignore") for page in ("cp1250", "cp1252", "cp1254")):
        return character
    return rf"\ifdefined\Umathchar{{}}{character}\else{{[U+{ord(character):04X}]}}\fi{{}}"
