"""`rra-ray copy`."""

from pathlib import Path

import click

from rra_ray.config.bundled import copy_bundled

_EXAMPLES = """\b
Examples:
  rra-ray copy my-study
  rra-ray copy my-study --cluster
"""


@click.command(epilog=_EXAMPLES)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--cluster", is_flag=True, help="Add the cluster files, and the source that they install."
)
def copy(folder: Path, cluster: bool) -> None:
    """Copy the bundled search spaces out for editing.

    They go into FOLDER/search_spaces. No existing file is overwritten.
    """
    copied = copy_bundled(folder, cluster=cluster)
    for file in copied.kept:
        click.echo(f"Kept your {click.format_filename(file)}, which differs from the bundled one.")
    click.echo(f"Files copied to {click.format_filename(folder)}: {len(copied.written)}.")
    if cluster:
        click.echo("Fill in your values in its cluster/, and launch from the folder itself.")
