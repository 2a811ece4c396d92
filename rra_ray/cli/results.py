"""The commands that take a finished study: `evaluate`, `explain`, `report` and `predict`."""

from typing import Any

import click

from rra_ray.cli.options import command, given, study_argument, trust_code_option
from rra_ray.imports import importing

_SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)


@command(
    "rra-ray evaluate runs/fusion-1a2b3c4d",
    "rra-ray evaluate runs/fusion-1a2b3c4d --data eicu --headline",
    "rra-ray evaluate runs/fusion-1a2b3c4d --scores swift.csv",
)
@study_argument
@click.option("--data", type=click.Path(), help="Another dataset, to score in place of the split.")
@click.option(
    "--scores",
    type=click.Path(),
    help="A table of stay_id and outside risks to compare with, or none.",
)
@click.option(
    "--headline",
    is_flag=True,
    help="Rest the report's finding on these stays. It says what was scored before this choice.",
)
@trust_code_option
def evaluate(
    study: str, data: str | None, scores: str | None, headline: bool, trust_code: bool
) -> None:
    """Score the test split, and compare the variants on it.

    Every use is logged and counted in the report, so finish searching first.
    """
    with importing():
        from rra_ray.cli.results_view import show_evaluation, working
        from rra_ray.commands.evaluate import evaluate as run

    with working("Scoring"):
        findings = run(study, data, scores=scores, headline=headline, trust_code=trust_code)
    show_evaluation(findings)


@command(
    "rra-ray explain runs/fusion-1a2b3c4d",
    "rra-ray explain runs/fusion-1a2b3c4d --variant dsaf --against concat",
    "rra-ray explain runs/fusion-1a2b3c4d --traces traces.pdf",
)
@study_argument
@click.option("--variant", help="The variant to explain.  [default: the winner]")
@click.option("--oscillation", is_flag=True, help="Add the oscillation analysis of Lin et al.")
@click.option("--against", help="Add that analysis, with this as its other variant.")
@click.option("--stays", type=int, help="The most stays to use.  [default: up to 3000]")
@click.option(
    "--traces",
    type=click.Path(),
    help="Draw the most oscillating stays in this PDF, SVG or PNG. It is patient data.",
)
@trust_code_option
def explain(study: str, **options: Any) -> None:
    """Show what a model relies on, and add it to the report.

    Attention, permutation importance and ablation, on development stays only.
    """
    with importing():
        from rra_ray.cli.results_view import show_explanation, working
        from rra_ray.commands.explain import explain as run
        from rra_ray.study.study import Study

    with working("Explaining"):
        explanation = run(study, **given(options))
    show_explanation(Study(study), explanation, options["traces"])


@command(
    "rra-ray report runs/fusion-1a2b3c4d", "rra-ray report runs/fusion-1a2b3c4d --sensitivity 0.9"
)
@study_argument
@click.option("--sensitivity", type=_SHARE, help="Of one operating point.  [default: 0.85]")
@click.option("--specificity", type=_SHARE, help="Of the other.  [default: 0.85]")
@click.option(
    "--all-files",
    is_flag=True,
    help="Also write the supplement's figures and LaTeX tables, and Markdown.",
)
def report(study: str, **options: Any) -> None:
    """Write report.html, with its tables and figures as files.

    It holds no stay-level data, so it can be shared.
    """
    with importing():
        from rra_ray.cli.results_view import show_report, working
        from rra_ray.commands.report import report as run
        from rra_ray.study.study import Study

    with working("Writing the report"):
        run(study, **given(options))
    show_report(Study(study))


@command(
    "rra-ray predict runs/fusion-1a2b3c4d new-stays --out risks.csv",
    "rra-ray predict runs/fusion-1a2b3c4d new-stays --reasons 3",
)
@study_argument
@click.argument("dataset", type=click.Path())
@click.option(
    "--out", type=click.Path(), default="risks.csv", show_default=True, help="The CSV to write."
)
@click.option(
    "--reasons", type=int, default=0, metavar="N", help="Add each stay's N strongest inputs."
)
@trust_code_option
def predict(study: str, dataset: str, out: str, reasons: int, trust_code: bool) -> None:
    """Give every stay of a prepared dataset a calibrated risk."""
    with importing():
        from rra_ray.cli.results_view import show_risks, working
        from rra_ray.commands.predict import predict as run

    with working("Scoring"):
        risks = run(study, dataset, out=out, reasons=reasons, trust_code=trust_code)
    show_risks(risks, out)
