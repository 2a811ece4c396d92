"""Arguments that several commands share."""

import click

study_argument = click.argument("study", type=click.Path())
trust_code_option = click.option(
    "--trust-code", is_flag=True, help="Allow importing the model code that the study names."
)
