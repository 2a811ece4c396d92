"""`rra-ray explain`."""

from typing import Any

import click

from rra_ray.cli.options import study_argument, trust_code_option

_EXAMPLES = """\b
Examples:
  rra-ray explain runs/fusion-1a2b3c4d
  rra-ray explain runs/fusion-1a2b3c4d --variant dsaf --against concat
  rra-ray explain runs/fusion-1a2b3c4d --traces traces.pdf
"""


@click.command(epilog=_EXAMPLES)
@study_argument
@click.option("--variant", help="The variant to explain.  [default: the winner]")
@click.option("--against", help="The other variant of the oscillation analysis.")
@click.option("--stays", type=int, help="The most stays to use.  [default: 3000]")
@click.option(
    "--traces",
    type=click.Path(),
    help="Draw the most oscillating stays in this PDF, SVG or PNG. It is patient data.",
)
@trust_code_option
def explain(study: str, **options: Any) -> None:
    """Show what a model relies on, and add it to the report.

    Attention, permutation importance, ablation and oscillation, on development stays only.
    """
    from rra_ray.cli.results_view import show_explanation, working
    from rra_ray.commands.explain import explain as run
    from rra_ray.commands.opening import open_study

    with working("Explaining"):
        explanation = run(study, **{k: value for k, value in options.items() if value is not None})
    show_explanation(open_study(study), explanation, options["traces"])
