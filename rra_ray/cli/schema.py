"""`rra-ray schema`."""

import json

import click

_EXAMPLES = """\b
Examples:
  rra-ray schema space > space.schema.json
  rra-ray schema cohort > cohort.schema.json
"""


@click.command(epilog=_EXAMPLES)
@click.argument("kind", type=click.Choice(["space", "cohort", "table"], case_sensitive=False))
def schema(kind: str) -> None:
    """Print a JSON Schema for your editor.

    It describes a search space, a cohort file or a table mapping. To use it, begin that file with

    \b
      # yaml-language-server: $schema=space.schema.json
    """
    from rra_ray.config.schema import SCHEMAS

    click.echo(json.dumps(SCHEMAS[kind](), indent=2))
