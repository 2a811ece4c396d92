"""`rra-ray completion`."""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

_SHELLS = {shell.name: shell for shell in (BashComplete, ZshComplete, FishComplete)}
_EXAMPLES = """\b
Examples:
  eval "$(rra-ray completion bash)"    # in ~/.bashrc
  eval "$(rra-ray completion zsh)"     # in ~/.zshrc, after compinit
  rra-ray completion fish > ~/.config/fish/completions/rra-ray.fish
"""


@click.command(epilog=_EXAMPLES)
@click.argument("shell", type=click.Choice(list(_SHELLS), case_sensitive=False))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print a shell's script for tab completion."""
    commands = context.find_root().command
    click.echo(_SHELLS[shell](commands, {}, "rra-ray", "_RRA_RAY_COMPLETE").source())
