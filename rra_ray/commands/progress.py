"""A search's progress in words, and its live line in a notebook."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape
from typing import TYPE_CHECKING

from rra_ray.study.budget import budget_words
from rra_ray.study.overview import Overview
from rra_ray.study.progress import Status

if TYPE_CHECKING:
    from rra_ray.search.request import Preview


class Narrator:
    """Puts a status into words, timing each stage from its first completed epoch."""

    def __init__(self) -> None:
        self.stage = ""
        self._first: tuple[float, int] | None = None
        self._latest = (0.0, 0)

    def words(self, status: Status) -> str:
        now = (time.monotonic(), status.epochs)
        if status.stage != self.stage:
            self.stage, self._first, self._latest = status.stage, None, now
        elif status.epochs > self._latest[1]:
            self._first, self._latest = self._first or now, now
        parts = [f"{count} {name}" for name, count in sorted(status.trials.items())]
        if status.best:
            parts.append(f"best {status.best}")
        if status.stalled:
            name, seconds = status.stalled
            parts.append(f"{name} seems to have stalled: no epoch for {duration(seconds)}")
        elif status.expected_epochs and self._first and self._latest != self._first:
            pace = (self._latest[0] - self._first[0]) / (self._latest[1] - self._first[1])
            left = max(status.longest_seconds, pace * (status.expected_epochs - status.epochs))
            parts.append(f"about {duration(min(left, status.budget_seconds))} left")
        return ", ".join(parts)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def standing_words(overview: Overview) -> Iterator[str]:
    study, best, running = overview.study, overview.best, overview.state == "running"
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


def preview_words(preview: "Preview") -> list[str]:
    return [
        f"Trials to run: {len(preview.runs)}, {preview.placement}.",
        f"Time: about {duration(preview.expected_seconds)}; {duration(preview.limit_seconds)} if "
        f"nothing stops early. Timed on {preview.timed_on}.",
    ]


@contextmanager
def notebook_progress() -> Iterator[Callable[[Status], None]]:
    """Shows nothing outside a Jupyter kernel."""
    ipython = sys.modules.get("IPython")
    if not (ipython and hasattr(ipython.get_ipython(), "kernel")):
        yield lambda status: None
        return
    narrator, line = Narrator(), ipython.display.DisplayHandle()

    def show(status: Status) -> None:
        words = ": ".join(filter(None, [status.stage, narrator.words(status)]))
        share = f'value="{status.epochs}" max="{status.expected_epochs}"'
        bar = f"<progress {share if status.expected_epochs else ''}></progress>"
        page = f'{bar} <span class="tex2jax_ignore mathjax_ignore">{escape(words)}</span>'
        line.update({"text/html": page, "text/plain": words}, raw=True)

    line.display({"text/plain": "Checking the models"}, raw=True)
    try:
        yield show
    finally:
        line.update({"text/plain": ""}, raw=True)
