"""`rra-ray prepare`."""

from typing import Any

import click

from rra_ray.data.sources.registry import SOURCES

_EXAMPLES = f"""Sources: {", ".join(SOURCES)}.

\b
Examples:
  rra-ray prepare mimic3 ~/mimic-iii --out rra
  rra-ray prepare mimic4 ~/mimic-iv --cohort my-cohort.yaml --out mine
  rra-ray prepare eicu ~/eicu --cohort mortality --out deaths
  rra-ray prepare meds ~/mimic-meds --cohort rra --out meds
  rra-ray prepare table export/mapping.yaml --out hospital
  rra-ray prepare physionet2012 --out p12
  rra-ray prepare simulated --stays 10000 --out simulated
"""


@click.command(epilog=_EXAMPLES)
@click.argument("source")
@click.argument("path", required=False, type=click.Path())
@click.option("--out", required=True, type=click.Path(), help="The folder or s3:// URL to write.")
@click.option(
    "--cohort",
    metavar="NAME|FILE",
    help="rra, lin2019, mortality, all, or a YAML file.  "
    "[default: rra for mimic3 and mimic4 without --labels, else all]",
)
@click.option(
    "--labels",
    type=click.Path(),
    help="Your own labels: a table of stay_id and label, or for meds a MEDS label file.",
)
@click.option("--label-meaning", metavar="TEXT", help="What a 1 in --labels means, in a few words.")
@click.option("--channels", metavar="SET", help="rra, lin2019, all, or names joined by commas.")
@click.option(
    "--static",
    metavar="SET",
    help="More static features: history, comorbidities, or names joined by commas.",
)
@click.option(
    "--scores",
    metavar="NAMES",
    help="Clinical scores to compare every model with: swift, sofa, news2, joined by commas.",
)
@click.option("--hours", type=int, help="The length of the window.  [default: 48]")
@click.option(
    "--extra", type=click.Path(), help="A table of your own columns by stay_id, kept as subgroups."
)
@click.option(
    "--covariate",
    "covariates",
    metavar="COLUMN",
    multiple=True,
    help="A column of --extra for models to see. Repeatable.",
)
@click.option(
    "--split",
    metavar="KIND|FILE",
    help="Hold out by patient, hospital, time, or a file of stay_id and split.  "
    "[default: a MEDS dataset's own, else patient]",
)
@click.option("--test-share", type=float, help="The share of stays to hold out.  [default: 0.1]")
@click.option("--stays", type=int, help="How many stays to simulate.  [default: 2000]")
@click.option("--seed", type=int, help="The seed of the simulation.  [default: 0]")
def prepare(source: str, path: str | None, out: str, **options: Any) -> None:
    """Turn raw ICU tables into a dataset.

    PATH is the folder of the SOURCE's tables, or for table the mapping file. Without one,
    physionet2012 is downloaded.
    """
    from rra_ray.data.cohort.load import load_cohort

    if options["cohort"]:
        load_cohort(options["cohort"], {})  # A bad file is refused here, before the slow imports.

    from rra_ray.cli.prepare_view import progress_bars, show_dataset
    from rra_ray.data.prepare import prepare as prepare_dataset

    with progress_bars() as progress:
        dataset = prepare_dataset(source, path, out=out, progress=progress, **options)
    show_dataset(dataset.manifest, out)
