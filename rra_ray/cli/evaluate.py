"""`rra-ray evaluate`."""

import click

from rra_ray.cli.options import study_argument, trust_code_option

_EXAMPLES = """\b
Examples:
  rra-ray evaluate runs/fusion-1a2b3c4d
  rra-ray evaluate runs/fusion-1a2b3c4d --data eicu --headline
  rra-ray evaluate runs/fusion-1a2b3c4d --scores swift.csv
"""


@click.command(epilog=_EXAMPLES)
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
    from rra_ray.cli.results_view import show_evaluation, working
    from rra_ray.commands.evaluate import evaluate as run

    with working("Scoring"):
        findings = run(study, data, scores=scores, headline=headline, trust_code=trust_code)
    show_evaluation(findings)
