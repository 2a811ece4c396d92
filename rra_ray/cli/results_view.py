"""What `evaluate`, `explain`, `report` and `predict` show."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd
import rich.table
from rich import box
from rich.status import Status

from rra_ray.analysis import verdict
from rra_ray.analysis.explain.record import Explanation
from rra_ray.analysis.findings import Findings
from rra_ray.cli.tune_view import plain_console, shell_word
from rra_ray.reporting.blocks import Block, Table, Text
from rra_ray.study.headline import read_headline
from rra_ray.study.held_out import HeldOut
from rra_ray.study.selection import require_card
from rra_ray.study.study import Study
from rra_ray.study.summary import outcome_words
from rra_ray.study.uses import describe_uses, read_uses

_FITS_A_SCREEN = ("AUC", "Accuracy", "Precision", "Recall")


def working(words: str) -> Status:
    return plain_console(stderr=True).status(words)


def show_evaluation(findings: Findings) -> None:
    # These bring matplotlib, which `predict` does without.
    from rra_ray.reporting.model import outside_table, performance_table, scored_by
    from rra_ray.reporting.variants import paired_table, variants_table

    study = findings.study
    final = performance_table([scored_by(findings, require_card(study))], private=True)
    _show_heading(study)
    _show(Text(caveat, warning=True) for caveat in findings.caveats)
    variants = variants_table(findings, private=True)
    shown = ("Model", study.space.objective.heading, *_FITS_A_SCREEN)
    rows = [{key: row[key] for key in shown if key in row} for row in variants.rows]
    _show([replace(variants, rows=rows), paired_table(findings)])
    _show([final, outside_table(findings)])
    plain_console().print(f"\n{verdict.headline(findings)}", style="bold")
    other = HeldOut(study, findings.name).record if findings.kind == "other" else None
    _show(map(Text, [verdict.detail(findings), verdict.basis(findings)]))
    if study.manifest.split and not other:
        _show([Text(study.manifest.split.method)])
    _show([Text(describe_uses(study, other))])
    if elsewhere := sorted({use.study for use in read_uses(study, other)} - {str(study.path)}):
        _show([Text(f"Also scored by: {verdict.listed(elsewhere)}")])
    if headline := read_headline(study):
        _show([Text(headline.words)])
    elif study.space.outer_folds:
        _show([Text("The report's finding rests on the outer folds, which hold more stays.")])
    _show_page(study)


def show_explanation(study: Study, explanation: Explanation, traces: str | None) -> None:
    from rra_ray.reporting.explanation import oscillation_blocks, reliance_table

    _show_heading(study)
    _show([*map(reliance_table, explanation.models), *oscillation_blocks(explanation.oscillation)])
    if traces:
        _show([Text(f"{traces} shows single patients' readings; do not share it.", warning=True)])
    _show_page(study)


def show_report(study: Study) -> None:
    _show_heading(study)
    _show_page(study)
    _show([Text(f"Tables and figures: {shell_word(study.files.report)}")])


def show_risks(risks: pd.DataFrame, out: str) -> None:
    _show(Text(caveat, warning=True) for caveat in risks.attrs["caveats"])
    words = (
        f"Wrote {len(risks):,} risks of {risks['label_name'].iloc[0]} to {out}; "
        f"{risks['flagged'].sum():,} stays are flagged."
    )
    _show([Text(words)])


def _show_heading(study: Study) -> None:
    plain_console().print(f"{study.space.name}: {outcome_words(study)}", style="bold")


def _show_page(study: Study) -> None:
    _show([Text(f"Report: {shell_word(study.files.report_page)}")])


def _show(blocks: Iterable[Block]) -> None:
    console = plain_console()
    for block in blocks:
        if isinstance(block, Text):
            words = f"{'Note: ' * block.warning}{block.words}"
            console.print(words, style="yellow" if block.warning else None, soft_wrap=True)
        elif isinstance(block, Table) and block.rows:
            table = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
            for column, numeric in zip(block.columns, block.numeric, strict=True):
                table.add_column(column, justify="right" if numeric else "left", overflow="fold")
            for row in block.texts:
                table.add_row(*row)
            console.print(f"\n{block.title}", table)
