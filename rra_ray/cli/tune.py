"""`rra-ray tune`."""

import os
import time
from typing import Any

import click
from click.shell_completion import CompletionItem

from rra_ray.cli.options import given, trust_code_option
from rra_ray.config.bundled import bundled_spaces
from rra_ray.imports import importing

_EXAMPLES = f"""Bundled spaces: {", ".join(bundled_spaces())}.

\b
Examples:
  rra-ray tune fusion                  # a demo on simulated stays
  rra-ray tune search_spaces/fusion.yaml --data p12
  rra-ray tune fusion --data p12 --set trials=4 --set train.max_epochs=20
  rra-ray tune runs/fusion-1a2b3c4d    # continue that study
"""


def _complete_space(context: click.Context, _: click.Parameter, start: str) -> list[CompletionItem]:
    names = [CompletionItem(name) for name in bundled_spaces() if name.startswith(start)]
    # Click's bash script forgets whatever comes before a file.
    return [CompletionItem(start, type="file"), *names]


@click.command(epilog=_EXAMPLES)
@click.argument("space", type=click.Path(), shell_complete=_complete_space)
@click.option("--data", type=click.Path(), help="A prepared dataset.  [default: $RRA_DATA]")
@click.option("--out", type=click.Path(), help="The study folder.  [default: runs/NAME-HASH]")
@click.option(
    "--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Override a setting."
)
@click.option(
    "--workers-per-trial",
    type=click.IntRange(1),
    default=1,
    help="Train each trial with DDP on this many workers.",
)
@click.option(
    "--trials-per-gpu",
    type=click.IntRange(1, 100),
    help="One-worker trials that share a GPU.  [default: 2]",
)
@click.option(
    "--stacked-trials",
    type=int,
    metavar="N",
    help="Train N trials on each GPU or core with stacked weights. Has not yet run on a GPU.",
)
@click.option(
    "--address",
    help="A Ray cluster's HOST:PORT, or local.  [default: yours on this machine, else local]",
)
@click.option("--dry-run", is_flag=True, help="Print the trials, placement and time, and stop.")
@trust_code_option
def tune(
    space: str, data: str | None, assignments: tuple[str, ...], dry_run: bool, **options: Any
) -> None:
    """Run a search, or continue an interrupted one.

    SPACE is a YAML file or the name of a bundled one. Without --data (or RRA_DATA) this is a short
    demo on simulated stays. A study's folder in place of SPACE continues or mends that study.
    """
    options["started_at"] = time.time()
    from rra_ray.config.space_file import load_space, names_a_study, parse_overrides

    overrides = parse_overrides(assignments)
    demo = not (names_a_study(space) or data or os.environ.get("RRA_DATA"))
    if not names_a_study(space):
        # A bad file is refused here, before the slow imports.
        load_space(space, overrides, demo=demo)

    from rra_ray.search.address import resolve_address
    from rra_ray.search.driver_session import started_early

    embedded = resolve_address(options["address"]) is None
    click.get_current_context().with_resource(started_early(embedded=embedded))
    with importing():
        from rra_ray.cli.tune_view import live_progress, show_preview, show_results
        from rra_ray.commands import tune as search
        from rra_ray.study.study import Study

    try:
        with live_progress(demo=demo) as progress:
            run = search.dry_run if dry_run else search.tune
            result = run(space, data, overrides=overrides, progress=progress, **given(options))
    except search.Incomplete as error:
        if error.study.winner:
            show_results(error.study)
        raise
    except KeyboardInterrupt:
        click.echo("Interrupted. Run the same command again to continue.", err=True)
        raise click.exceptions.Exit(130) from None
    if isinstance(result, Study):
        show_results(result)
    else:
        show_preview(result)
