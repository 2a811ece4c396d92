"""The files of a report's tables and figures."""

from collections.abc import Collection

from rra_ray.reporting.blocks import Chart, Table
from rra_ray.reporting.formats import as_csv, as_markdown, one_line
from rra_ray.reporting.latex import as_latex
from rra_ray.reporting.manuscript import Exhibit
from rra_ray.reporting.word import as_word

WORD, CAPTIONS, METHODS = "tables.docx", "captions.txt", "methods.txt"


def table_files(exhibits: Collection[Exhibit], outcome: str, all_files: bool) -> dict[str, bytes]:
    files, tables = {}, {}
    for exhibit in sorted(exhibits, key=lambda own: not own.main):
        if isinstance(table := exhibit.block, Table):
            tables[exhibit.number] = table
            files[f"{exhibit.stem}.csv"] = as_csv(table, outcome).encode()
            if exhibit.filed:
                files[f"{exhibit.stem}.tex"] = as_latex(table, outcome).encode()
            if all_files:
                files[f"{exhibit.stem}.md"] = as_markdown(table, outcome).encode()
    return files | {WORD: as_word(tables, outcome)}


def caption(chart: Chart, outcome: str) -> str:
    return one_line(f"{chart.title}. Outcome: {outcome}. {chart.note}").strip()


def captions_file(exhibits: Collection[Exhibit], outcome: str) -> bytes:
    return "\n".join(
        f"{exhibit.stem}.pdf\n{exhibit.number}. {caption(exhibit.block, outcome)}\n"
        for exhibit in sorted(exhibits, key=lambda own: not own.main)
        if exhibit.filed and isinstance(exhibit.block, Chart)
    ).encode()
