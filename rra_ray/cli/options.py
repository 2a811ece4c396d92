"""What several commands share."""

from collections.abc import Callable
from typing import Any

import click

study_argument = click.argument("study", type=click.Path())
trust_code_option = click.option(
    "--trust-code", is_flag=True, help="Allow importing the model code that the study names."
)


def command(*examples: str) -> Callable[[Callable[..., None]], click.Command]:
    return click.command(epilog="\n  ".join(["\b\nExamples:", *examples]))


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The others keep the defaults of the Python function."""
    return {name: value for name, value in options.items() if value is not None}
