"""Where a study stands, from its records alone and without its lock."""

import time
from collections import Counter
from dataclasses import dataclass
from typing import Literal

from rra_ray.shown import Shown
from rra_ray.study import final_model
from rra_ray.study.budget import busy_seconds, is_spent, read_account
from rra_ray.study.held_out import held_out_sets
from rra_ray.study.lock import is_locked
from rra_ray.study.plan import has_runs_left, next_runs
from rra_ray.study.progress import search_status
from rra_ray.study.run import Trial, best_trial, group_trials
from rra_ray.study.selection import evaluation_stamp
from rra_ray.study.study import Study

State = Literal["running", "interrupted", "failed", "outdated", "finished", "evaluated"]


@dataclass(frozen=True)
class Overview(Shown):
    study: Study
    state: State
    trials: dict[str, int]
    """How many trials are waiting, running (or interrupted), finished, pruned, and so on."""
    best: Trial | None
    """The best finished trial, or until there is one, the best that has not ended."""
    seconds_left: float | None
    """Of the search, at its pace so far; None once it is over, or before its first epoch."""
    idle_seconds: float | None
    """Since the last epoch ended."""


def overview(study: Study) -> Overview:
    running, runs = is_locked(study.path), list(study.runs.values())
    ahead = next_runs(study.space, study.runs, spent=is_spent(study))
    waiting = [run for run in ahead if run.key not in study.runs]
    trials = group_trials(runs)
    counts = Counter[str](trial.status for trial in trials.values())
    counts["waiting"] = len({run.trial for run in waiting} - trials.keys())
    if not running:
        counts["interrupted"] = counts.pop("running", 0)
    scored = [trial for trial in trials.values() if all(run.epochs for run in trial.runs)]
    searched = [trial for trial in scored if trial.first.outer_fold is None]
    ends = [run.epochs[-1].ended_at for run in runs if run.epochs]
    return Overview(
        study,
        "running" if running else _resting_state(study),
        dict(sorted((+counts).items())),
        study.winner or best_trial(searched, "running"),
        _seconds_left(study, len(waiting)) if ahead and ends else None,
        time.time() - max(ends) if ends else None,
    )


def _resting_state(study: Study) -> State:
    if has_runs_left(study.space, study.runs, spent=is_spent(study)):
        return "interrupted"
    if study.winner is None:
        return "failed"
    if not (card := final_model.current_card(study)):
        return "interrupted"
    if card.caveats:
        return "outdated"
    stamps = {files.record.selection for files in held_out_sets(study)}
    return "evaluated" if evaluation_stamp(study) in stamps else "finished"


def _seconds_left(study: Study, waiting: int) -> float:
    space, runs = study.space, list(study.runs.values())
    status, spent = search_status("", space, runs, waiting), busy_seconds(runs)
    left = spent * ((status.expected_epochs or 0) / status.epochs - 1)
    return min(
        max(left, status.longest_seconds), read_account(study.path).seconds_left(space, runs)
    )
