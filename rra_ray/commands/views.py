"""What results show in Jupyter. Notebooks get shared, so these hold no more than a report does."""

from collections.abc import Iterator
from functools import singledispatch
from html import escape

import pandas as pd

from rra_ray.analysis import verdict
from rra_ray.analysis.explain.record import Explanation
from rra_ray.analysis.findings import Findings, development_stays, validation_findings
from rra_ray.commands.load_model import Model
from rra_ray.commands.progress import preview_words, standing_words
from rra_ray.data.dataset import Dataset
from rra_ray.reporting.blocks import Block, Row, Table, Text
from rra_ray.reporting.explanation import explanation_blocks
from rra_ray.reporting.model import outside_table, performance_table, scored_by
from rra_ray.reporting.variants import paired_table, variants_table
from rra_ray.search.request import Preview
from rra_ray.stats.small_cells import MIN_CELL
from rra_ray.study.final_model import current_card
from rra_ray.study.overview import Overview, overview
from rra_ray.study.selection import require_card
from rra_ray.study.study import Study
from rra_ray.study.summary import outcome_words
from rra_ray.study.uses import describe_uses


def bundle(result: object) -> dict[str, str]:
    pages, texts = [], []
    for block in _blocks(result):
        if isinstance(block, Text) and block.words:
            texts.append(words := f"{'Note: ' * block.warning}{block.words}")
            pages.append(f"<p>{escape(words)}</p>")
        elif isinstance(block, Table) and block.rows:
            frame = pd.DataFrame(block.texts, columns=block.columns)
            texts += [block.title, frame.to_string(index=False)]
            pages.append(f"<h4>{escape(block.title)}</h4>{frame.to_html(index=False, border=0)}")
            pages.append(f"<p><small>{escape(block.note)}</small></p>")
    # Without these classes, a name between dollar signs would be typeset as a formula.
    page = f'<div class="tex2jax_ignore mathjax_ignore">{"".join(pages)}</div>'
    return {"text/html": page, "text/plain": "\n".join(texts)}


@singledispatch
def _blocks(result: object) -> Iterator[Block]:
    raise NotImplementedError


@_blocks.register
def _dataset(dataset: Dataset) -> Iterator[Block]:
    own = dataset.manifest
    yield Text(f"{dataset.path}: {own.label}{' (SIMULATED data)' * own.simulated}")
    labelled = own.stays - own.unlabelled
    row: Row = {"Stays": own.stays, "Held out for testing": own.test_stays, "Labelled": labelled}
    if min(own.positives, labelled - own.positives) >= MIN_CELL:
        row["Positive"] = f"{own.positives / labelled:.1%}"
    yield Table("stays", "Stays", [row])
    rows: list[Row] = [
        {
            "Channel": channel.name,
            "Unit": channel.unit,
            "Hours measured": f"{own.coverage[channel.name].hours / own.stays / own.hours:.0%}",
        }
        for channel in own.channels
    ]
    yield Table("channels", f"Channels, over {own.hours} hours", rows)
    yield Text(f"Static features: {', '.join(feature.name for feature in own.static) or 'none'}.")


@_blocks.register
def _overview(state: Overview) -> Iterator[Block]:
    study = state.study
    yield Text(f"{study.space.name}: {outcome_words(study)}. {study.path} is {state.state}.")
    row: Row = {name.capitalize(): count for name, count in state.trials.items()}
    yield Table("trials", "Trials", [row])
    yield from map(Text, standing_words(state))


@_blocks.register
def _study(study: Study) -> Iterator[Block]:
    yield from _overview(overview(study := Study(study)))
    if study.winner:
        findings = validation_findings(study, development_stays(study))
        yield from (variants_table(findings), paired_table(findings))
    if study.winner and (card := current_card(study)):
        yield Text(f"Final model: {card.description}, {card.origin}.")
        yield Text(f"Report: {study.files.report_page}")


@_blocks.register
def _findings(findings: Findings) -> Iterator[Block]:
    study = findings.study
    yield Text(f"{study.space.name}: {outcome_words(study)}. {verdict.headline(findings)}")
    yield from (Text(caveat, warning=True) for caveat in findings.caveats)
    yield from (variants_table(findings), paired_table(findings))
    yield performance_table([scored_by(findings, require_card(study))])
    yield outside_table(findings)
    yield from map(Text, [verdict.detail(findings), verdict.basis(findings)])
    if findings.kind == "test":
        yield Text(describe_uses(study))
    yield Text(f"Report: {study.files.report_page}")


@_blocks.register
def _explanation(explanation: Explanation) -> Iterator[Block]:
    yield Text(f"Outcome: {explanation.label_name}")
    yield from explanation_blocks(explanation)


@_blocks.register
def _preview(preview: Preview) -> Iterator[Block]:
    yield from map(Text, [f"Study: {preview.study}", *preview_words(preview)])
    rows: list[Row] = [
        {"Trial": run.trial, "Variant": run.variant, "Settings": " ".join(run.searched_words)}
        for run in preview.runs
    ]
    yield Table("trials", "Trials to run", rows)


@_blocks.register
def _model(model: Model) -> Iterator[Block]:
    card = model.card
    yield Text(f"The risk of {model.label}, by {card.description}, {card.origin}.")
    row: Row = (
        {"Hours": model.hours, "Channels": ", ".join(model.channels)} if model.channels else {}
    )
    yield Table("inputs", "Inputs", [row | {"Static features": ", ".join(model.static)}])
