"""What `rra-ray status` shows."""

from collections.abc import Iterator

from rra_ray.cli.tune_view import plain_console, shell_word, trust_flag
from rra_ray.commands.progress import duration
from rra_ray.study.budget import budget_words
from rra_ray.study.overview import Overview
from rra_ray.study.summary import outcome_words


def show_overview(overview: Overview) -> None:
    console = plain_console()
    heading = f"{shell_word(overview.study.path)}: {overview.state}"
    console.print(heading, style="bold", soft_wrap=True)
    console.print("".join(f"  {line}\n" for line in _lines(overview)), soft_wrap=True)


def _lines(overview: Overview) -> Iterator[str]:
    study, best, running = overview.study, overview.best, overview.state == "running"
    yield f"Outcome: {outcome_words(study)}"
    yield f"Trials: {', '.join(f'{count} {name}' for name, count in overview.trials.items())}"
    yield from budget_words(study)
    if best:
        so_far = " so far" * (overview.state in ("running", "interrupted"))
        trial = " ".join([best.first.trial, *best.first.searched_words])
        yield f"Best{so_far}: {trial}, validation {study.space.objective.words_for(best.score)}"
    if overview.seconds_left is not None and overview.idle_seconds is not None:
        yield (
            f"Time left: about {duration(overview.seconds_left)}{' once continued' * (not running)}"
            f"; the last epoch ended {duration(overview.idle_seconds)} ago"
        )
    if failed := next((run for run in study.runs.values() if run.error), None):
        yield f"First failure: {failed.trial}: {failed.error}"
    folder, trust = shell_word(study.path), trust_flag(study)
    step = {
        "running": f"tensorboard --logdir {folder}",
        "interrupted": f"rra-ray tune {folder}{trust}",
        "outdated": f"rra-ray tune {folder}{trust}    # mends its calibration",
        "failed": "change what made the trials fail, and run rra-ray tune for a new study",
        "finished": f"rra-ray evaluate {folder}{trust}    # scores the test split",
        "evaluated": f"open {shell_word(study.files.report_page)}",
    }
    yield f"Next: {step[overview.state]}"
