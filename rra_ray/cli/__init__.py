"""Commands that parse, call and print. Each imports its work only when it runs."""

import signal
from typing import Any

import click

from rra_ray.cli.evaluate import evaluate
from rra_ray.cli.explain import explain
from rra_ray.cli.predict import predict
from rra_ray.cli.prepare import prepare
from rra_ray.cli.report import report
from rra_ray.cli.tune import tune
from rra_ray.errors import UserError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        # A scheduler's SIGTERM then tidies up as Ctrl-C does.
        previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            return super().invoke(ctx)
        except (UserError, OSError) as error:
            raise click.ClickException(str(error)) from None
        finally:
            signal.signal(signal.SIGTERM, previous)


@click.group(cls=_Commands)
@click.version_option(package_name="rra-ray")
def main() -> None:
    """From raw ICU tables to a results table."""


main.add_command(prepare)
main.add_command(tune)
main.add_command(evaluate)
main.add_command(explain)
main.add_command(report)
main.add_command(predict)
