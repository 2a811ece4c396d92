"""What `rra-ray status` shows."""

from collections.abc import Iterator

from rra_ray.cli.tune_view import plain_console, shell_word, trust_flag
from rra_ray.commands.progress import standing_words
from rra_ray.study.overview import Overview
from rra_ray.study.summary import outcome_words


def show_overview(overview: Overview) -> None:
    console = plain_console()
    heading = f"{shell_word(overview.study.path)}: {overview.state}"
    console.print(heading, style="bold", soft_wrap=True)
    console.print("".join(f"  {line}\n" for line in _lines(overview)), soft_wrap=True)


def _lines(overview: Overview) -> Iterator[str]:
    study = overview.study
    yield f"Outcome: {outcome_words(study)}"
    yield f"Trials: {', '.join(f'{count} {name}' for name, count in overview.trials.items())}"
    yield from standing_words(overview)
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
