"""What `rra-ray prepare` shows."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager

from rich import box, progress
from rich.console import Console
from rich.table import Column, Table

from rra_ray.data.manifest import Manifest
from rra_ray.data.request import Progress

PAPER_STAYS, PAPER_POSITIVES = 10_008, 1_110


@contextmanager
def progress_bars() -> Iterator[Progress]:
    console = Console(stderr=True)
    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=console,
        disable=not console.is_terminal,
    )
    tasks: dict[str, progress.TaskID] = {}

    def report(step: str, done: int, total: int) -> None:
        if step not in tasks:
            tasks[step] = bars.add_task(step)
            if bars.disable:
                console.out(step, highlight=False)
        bars.update(tasks[step], completed=done, total=total)

    with bars:
        yield report


def show_dataset(manifest: Manifest, out: str) -> None:
    # Names come from users' files, so nothing here is read as markup.
    console = Console(markup=False, emoji=False, highlight=False)
    if manifest.simulated:
        console.print("These data are simulated: no stay belongs to a real patient.", style="bold")
    console.print(_flow(manifest))
    if manifest.channels:
        console.print(_coverage(manifest))
    for line in _summary(manifest):
        console.print(line, soft_wrap=True)
    folder = shlex.quote(out)
    labelled = manifest.unlabelled < manifest.stays
    then = f"tune fusion --data {folder}" if labelled else f"predict STUDY {folder} --out risks.csv"
    console.print(f"\nWrote {out}. Next:\n  rra-ray {then}", soft_wrap=True)


def _table(first: str, *numeric: str) -> Table:
    columns = (Column(header, justify="right") for header in numeric)
    return Table(Column(first, overflow="fold"), *columns, box=box.SIMPLE_HEAD)


def _flow(manifest: Manifest) -> Table:
    table = _table("Cohort", "Stays left", "Removed")
    before = manifest.flow[0].stays
    for step in manifest.flow:
        table.add_row(step.rule, f"{step.stays:,}", f"{before - step.stays:,}")
        before = step.stays
    return table


def _coverage(manifest: Manifest) -> Table:
    table = _table("Channel", "Stays measured", "Hours measured", "Implausible, dropped")
    for name, coverage in manifest.coverage.items():
        table.add_row(
            name,
            f"{coverage.stays / manifest.stays:.1%}",
            f"{coverage.hours / (manifest.stays * manifest.hours):.1%}",
            f"{coverage.implausible:,}",
        )
    return table


def _summary(manifest: Manifest) -> Iterator[str]:
    yield f"Label: {manifest.label}"
    yield (
        f"Stays: {manifest.stays:,} ({manifest.stays - manifest.test_stays:,} development, "
        f"{manifest.test_stays:,} test), "
        + (f"{manifest.hours} hours each" if manifest.channels else "without series")
    )
    if split := manifest.split:
        share = manifest.test_stays / manifest.stays
        yield f"Split: {split.method} The test split holds {share:.0%} of the stays."
    else:
        yield "Split: about a tenth of the patients were held out, by a hash of their id."
    if split and split.kind == "hospital":
        yield f"Test hospitals: {split.held_out}"
    if labelled := manifest.stays - manifest.unlabelled:
        kinds = "".join(f"; {kind} {count:,}" for kind, count in manifest.outcomes.items())
        yield f"Positive: {manifest.positives:,} ({manifest.positives / labelled:.1%}{kinds})"
    if (manifest.source, manifest.cohort) == ("mimic3", "rra"):
        yield (
            f"The paper, on the full MIMIC-III: {PAPER_STAYS:,} stays, {PAPER_POSITIVES:,} positive"
            f" ({PAPER_POSITIVES / PAPER_STAYS:.1%})"
        )
    if manifest.unlabelled:
        yield f"Without a label: {manifest.unlabelled:,}, which a search leaves out"
    if manifest.channels:
        yield f"Without any measurement in the window, and kept: {manifest.unmeasured:,}"
    yield f"Static features: {', '.join(feature.name for feature in manifest.static) or 'none'}"
    if manifest.scores:
        yield f"Clinical scores, as baselines: {', '.join(manifest.scores)}"
    if manifest.subgroups:
        yield f"Subgroups, which models never see: {', '.join(manifest.subgroups)}"
    yield from (f"Note: {note}" for note in manifest.notes)
