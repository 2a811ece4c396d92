"""What `rra-ray tune` shows."""

import os
import shlex
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean, stdev

from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.progress import BarColumn, Progress, SpinnerColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from rra_ray.commands.progress import Narrator, preview_words
from rra_ray.config.objective import Objective
from rra_ray.config.own_files import import_paths
from rra_ray.search.request import Preview
from rra_ray.storage import Location
from rra_ray.study.budget import budget_words, is_spent
from rra_ray.study.final_model import read_card
from rra_ray.study.progress import Status
from rra_ray.study.study import Study
from rra_ray.study.summary import published_figures

_LOG_SECONDS = 30
_SHOWN = {"accuracy": "ACC", "precision": "Precision", "recall": "Recall", "auc": "AUC"}
_FIGURES = {*_SHOWN.values(), *(objective.heading for objective in Objective)}
_PUBLISHED = {
    "accuracy": "ACC",
    "macro_precision": "Macro precision",
    "macro_recall": "Macro recall",
    "auc": "AUC",
}


def plain_console(*, stderr: bool = False) -> Console:
    """Users' names are printed as they are, and a pipe gets unwrapped lines."""
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200
    return console


def shell_word(location: Location) -> str:
    nearby = isinstance(location, Path) and location.is_relative_to(Path.cwd())
    word = os.path.relpath(str(location)) if nearby else str(location)
    return shlex.quote(f"./{word}" if word.startswith("-") else word)


def trust_flag(study: Study) -> str:
    return " --trust-code" * bool(import_paths(study.space))


@contextmanager
def live_progress(*, demo: bool) -> Iterator[Callable[[Status], None]]:
    """A live view on a terminal; elsewhere a line for each stage and one every half minute."""
    console, narrator = plain_console(stderr=True), Narrator()
    if demo:
        console.print("No --data given: this is a demo on SIMULATED stays.")
    bar = Progress(SpinnerColumn(), "{task.description}", BarColumn(), TimeElapsedColumn())
    task = bar.add_task("Checking the models", total=None)
    logged_at = 0.0

    def show(status: Status) -> None:
        nonlocal logged_at
        due = status.stage != narrator.stage or time.monotonic() - logged_at > _LOG_SECONDS
        words = narrator.words(status)
        total = status.expected_epochs and status.expected_epochs + 0.01
        bar.update(task, description=status.stage, completed=status.epochs, total=total)
        live.update(Group(bar, Text(f"  {words}")))
        if due and not console.is_terminal:
            logged_at = time.monotonic()
            console.print(f"{status.stage}: {words}" if words else status.stage)

    with Live(bar, console=console, transient=True, refresh_per_second=2) as live:
        yield show


def show_results(study: Study) -> None:
    console, trials = plain_console(), study.leaders
    data = "SIMULATED data" if study.manifest.simulated else study.manifest.source
    console.print(f"\n{study.space.name}: {study.label} ({data})", style="bold")
    folds = "folds" + " of whole hospitals" * (study.manifest.split_kind == "hospital")
    console.print(
        f"Each variant's best trial: validation mean ± sd over {study.space.folds} {folds}"
    )
    shown = _SHOWN | {study.space.objective.value: study.space.objective.heading}
    table = _table("Variant", "Best settings", *shown.values())
    paper = _table("Variant", *(f"{name}: ours, published" for name in _PUBLISHED.values()))
    for variant, trial in trials.items():
        own = study.folds[study.folds["trial"] == trial.first.trial].query("split == 'validation'")
        mean, sd = own.mean(numeric_only=True), own.std(numeric_only=True)
        settings = " ".join(trial.first.searched_words)
        table.add_row(variant, settings, *(f"{mean[m]:.3f}±{sd[m]:.3f}" for m in shown))
        if published := published_figures(study, variant):
            theirs = published.model_dump()
            cells = (f"{mean[m]:.3f}, {theirs[m]:.3f}" if theirs[m] else "" for m in _PUBLISHED)
            paper.add_row(variant, *cells)
    for variant in study.space.variants.keys() - trials.keys():
        table.add_row(variant, "no trial finished" if is_spent(study) else "every trial failed")
    for name, aucs in _clinical_aucs(study).items():
        cell = f"{fmean(aucs):.3f}±{stdev(aucs):.3f}"
        table.add_row(name, "score", *(cell * (m == "auc") for m in _SHOWN))
    stays = study.validation_folds(next(iter(trials.values())).first)
    always_no = 1 - fmean(fold["label"].mean() for fold in stays)
    table.add_row("always no", "", f"{always_no:.3f}", style="dim")
    console.print(table, *[paper] * bool(paper.rows))
    counts = Counter(study.trials["status"])
    card, folder = read_card(study), shell_word(study.path)
    trust, budget = trust_flag(study), "".join(f"{line}\n" for line in budget_words(study))
    if is_spent(study):
        budget += f"To go on: rra-ray tune {folder}{trust} --set budget_minutes=MORE\n"
    note = "" if isinstance(study.path, Path) else "    # needs boto3"
    console.print(
        "These figures are optimistic: the same stays chose the epoch, threshold and trial.\n"
        f"Trials: {', '.join(f'{count} {name}' for name, count in sorted(counts.items()))}.\n"
        f"{budget}Final model: {card.description}, {card.origin}.\n"
        f"Report: {shell_word(study.files.report_page)}\n\n"
        f"Next:\n  tensorboard --logdir {folder}{note}\n"
        f"  rra-ray explain {folder}{trust}\n"
        f"  rra-ray evaluate {folder}{trust}    # scores the test split; do this last",
        soft_wrap=True,
    )


def _clinical_aucs(study: Study) -> dict[str, list[float]]:
    """On each validation fold."""
    if not study.manifest.scores:
        return {}
    from rra_ray.analysis.findings import development_stays, validation_findings

    evidence = validation_findings(study, development_stays(study)).evidence
    rankings = {name: own for name, own in evidence.rankings.items() if name in evidence.outside}
    return {name: [ranking.auc for ranking in own] for name, own in rankings.items()}


def show_preview(preview: Preview) -> None:
    table = _table("Trial", "Variant", "Settings")
    for run in preview.runs:
        table.add_row(run.trial, run.variant, " ".join(run.searched_words))
    lines = [f"Study: {shell_word(preview.study)}", *preview_words(preview)]
    plain_console().print(table, "\n".join(lines), soft_wrap=True)


def _table(*headers: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for header in headers:
        table.add_column(header, overflow="fold", no_wrap=header in _FIGURES)
    return table
