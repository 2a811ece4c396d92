"""Help with writing files and commands: `copy`, `schema` and `completion`."""

import json
from pathlib import Path

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

from rra_ray.cli.options import command
from rra_ray.config.bundled import copy_bundled

_SHELLS = {shell.name: shell for shell in (BashComplete, ZshComplete, FishComplete)}


@command("rra-ray copy my-study", "rra-ray copy my-study --cluster")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--cluster", is_flag=True, help="Add the cluster files, and the source that they install."
)
def copy(folder: Path, cluster: bool) -> None:
    """Copy the bundled search spaces out for editing.

    They go into FOLDER/search_spaces. No existing file is overwritten.
    """
    written, kept = copy_bundled(folder, cluster=cluster)
    for file in kept:
        click.echo(f"Kept your {click.format_filename(file)}, which differs from the bundled one.")
    click.echo(f"Files copied to {click.format_filename(folder)}: {written}.")
    if cluster:
        click.echo("Fill in your values in its cluster/, and launch from the folder itself.")


@command("rra-ray schema space > space.schema.json", "rra-ray schema cohort > cohort.schema.json")
@click.argument("kind", type=click.Choice(["space", "cohort", "table"], case_sensitive=False))
def schema(kind: str) -> None:
    """Print a JSON Schema for your editor.

    It describes a search space, a cohort file or a table mapping. To use it, begin that file with

    \b
      # yaml-language-server: $schema=space.schema.json
    """
    from rra_ray.config.schema import SCHEMAS

    click.echo(json.dumps(SCHEMAS[kind](), indent=2))


@command(
    'eval "$(rra-ray completion bash)"    # in ~/.bashrc',
    'eval "$(rra-ray completion zsh)"     # in ~/.zshrc, after compinit',
    "rra-ray completion fish > ~/.config/fish/completions/rra-ray.fish",
)
@click.argument("shell", type=click.Choice(list(_SHELLS), case_sensitive=False))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print a shell's script for tab completion."""
    commands = context.find_root().command
    click.echo(_SHELLS[shell](commands, {}, "rra-ray", "_RRA_RAY_COMPLETE").source())
