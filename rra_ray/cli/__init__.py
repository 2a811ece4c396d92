"""Commands that parse, call and print. Each imports its work only when it runs."""

import signal
from typing import Any

import click

from rra_ray.cli.editing import completion, copy, schema
from rra_ray.cli.prepare import prepare
from rra_ray.cli.results import evaluate, explain, predict, report
from rra_ray.cli.status import status
from rra_ray.cli.tune import tune
from rra_ray.cores import limit_threads
from rra_ray.errors import UserError, is_out_of_memory

_EXAMPLES = """\b
Examples:
  rra-ray tune fusion                  # a demo on simulated stays
  rra-ray prepare physionet2012 --out p12
  rra-ray tune fusion --data p12 --out runs/first
  rra-ray evaluate runs/first
"""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order of a study."""
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        limit_threads()
        # A scheduler's SIGTERM then tidies up as Ctrl-C does.
        previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            return super().invoke(ctx)
        except (UserError, OSError) as error:
            raise click.ClickException(str(error)) from None
        except (MemoryError, RuntimeError) as error:
            if not is_out_of_memory(error):
                raise
            raise click.ClickException("Ran out of memory. Run it again with more.") from None
        finally:
            signal.signal(signal.SIGTERM, previous)


@click.group(
    cls=_Commands, epilog=_EXAMPLES, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="rra-ray")
def main() -> None:
    """From raw ICU tables to a results table."""


for _command in (
    prepare,
    tune,
    status,
    explain,
    evaluate,
    report,
    predict,
    copy,
    schema,
    completion,
):
    main.add_command(_command)
