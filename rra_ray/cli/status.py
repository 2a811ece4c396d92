"""`rra-ray status`."""

import click

from rra_ray.cli.options import command
from rra_ray.errors import UserError


@command("rra-ray status", "rra-ray status runs/fusion-1a2b3c4d")
@click.argument("study", type=click.Path(), required=False)
def status(study: str | None) -> None:
    """Show how far a study has come, and what to run next.

    STUDY may also be a folder of studies. By default it is runs, or RRA_RUNS.
    """
    from rra_ray.cli.status_view import show_overview
    from rra_ray.commands.status import status as run
    from rra_ray.commands.status import studies_at

    faults = []
    for folder in studies_at(study):
        try:
            show_overview(run(folder))
        except UserError as error:  # One damaged study must not hide the others.
            faults.append(str(error))
    if faults:
        raise UserError("\n".join(faults))
