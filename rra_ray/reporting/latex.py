"""A table as a LaTeX float, in which a user's text stays text."""

import re
import unicodedata

from rra_ray.reporting.blocks import Table
from rra_ray.reporting.formats import one_line
from rra_ray.reporting.refreshed import marked
from rra_ray.reporting.typesetting import Column, fits_a_column, typeset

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
_EMS_A_CHARACTER = 0.52


def as_latex(table: Table, outcome: str) -> str:
    """The caption and the label lie outside the lines that a later report refreshes."""
    columns = typeset(table)
    float_name = "table" if fits_a_column(columns) else "table*"
    # A ragged last cell takes the usual end of a row for its own.
    end = r" \tabularnewline" if columns[-1].wraps else r" \\"
    heading = [_cell(own, own.heading, "b") for own in columns]
    rows = zip(*([_cell(own, cell, "t") for cell in own.cells] for own in columns), strict=True)
    figures = [
        r"\def\tablelines#1#2{\begin{tabular}[#1]{@{}r@{}}#2\end{tabular}}%",
        r"\resizebox*{!}{\ifdim\totalheight>.7\textheight.7\textheight\else\totalheight\fi}{%",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{@{{}}{''.join(map(_alignment, columns))}@{{}}}}",
        r"\toprule",
        " & ".join(heading) + end,
        r"\midrule",
        *(" & ".join(row) + end for row in rows),
        r"\bottomrule",
        r"\end{tabular}}}",
        rf"\def\tablenote{{{_latex(table.note)}}}",
    ]
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs,graphicx} and, in pdfLaTeX, \usepackage[T1]{fontenc}.",
            rf"\begin{{{float_name}}}",
            rf"\caption{{{_latex(table.title)}. Outcome: {_latex(outcome)}.}}",
            rf"\label{{{label(table)}}}",
            r"\smallskip\centering\small\setlength{\tabcolsep}{4pt}",
            marked("\n".join(figures)),
            r"\par\smallskip\raggedright\footnotesize\tablenote",
            rf"\end{{{float_name}}}",
            "",
        ]
    )


def label(table: Table) -> str:
    return f"tab:{re.sub('[^A-Za-z0-9.-]', '-', table.name)}"


def _alignment(column: Column) -> str:
    if column.wraps:
        return f"p{{{column.characters * _EMS_A_CHARACTER:.1f}em}}"
    return "r" if column.numeric else "l"


def _cell(column: Column, lines: list[str], baseline: str) -> str:
    text = r"\\".join(map(_latex, lines))
    if len(lines) > 1:
        return rf"\tablelines{{{baseline}}}{{{text}}}"
    return rf"\raggedright {text}" if column.wraps and text else text


def _latex(text: str) -> str:
    escaped = unicodedata.normalize("NFC", one_line(text)).translate(_LATEX)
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
