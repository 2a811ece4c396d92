"""`rra-ray predict`."""

import click

from rra_ray.cli.options import study_argument, trust_code_option

_EXAMPLES = """\b
Examples:
  rra-ray predict runs/fusion-1a2b3c4d new-stays --out risks.csv
"""


@click.command(epilog=_EXAMPLES)
@study_argument
@click.argument("dataset", type=click.Path())
@click.option(
    "--out", type=click.Path(), default="risks.csv", show_default=True, help="The CSV to write."
)
@trust_code_option
def predict(study: str, dataset: str, out: str, trust_code: bool) -> None:
    """Give every stay of a prepared dataset a calibrated risk."""
    from rra_ray.cli.results_view import show_risks, working
    from rra_ray.commands.predict import predict as run

    with working("Scoring"):
        risks = run(study, dataset, out=out, trust_code=trust_code)
    show_risks(risks, out)
