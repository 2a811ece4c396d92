"""`rra-ray report`."""

import click

from rra_ray.cli.options import study_argument

_SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)
_EXAMPLES = """\b
Examples:
  rra-ray report runs/fusion-1a2b3c4d
  rra-ray report runs/fusion-1a2b3c4d --sensitivity 0.9
"""


@click.command(epilog=_EXAMPLES)
@study_argument
@click.option("--sensitivity", type=_SHARE, help="Of one operating point.  [default: 0.85]")
@click.option("--specificity", type=_SHARE, help="Of the other.  [default: 0.85]")
def report(study: str, **targets: float | None) -> None:
    """Write report.html, with its tables and figures as files.

    It holds no stay-level data, so it can be shared.
    """
    from rra_ray.cli.results_view import show_report, working
    from rra_ray.commands.opening import open_study
    from rra_ray.commands.report import report as run

    with working("Writing the report"):
        run(study, **{name: value for name, value in targets.items() if value is not None})
    show_report(open_study(study))
