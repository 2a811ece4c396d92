"""The account of `budget_minutes`: the time spent on a study, and what the budget did to it."""

from collections import Counter
from collections.abc import Collection, Iterable

from pydantic import Field

from rra_ray.config.base import Settings
from rra_ray.config.space import SearchSpace
from rra_ray.storage import Location, write_atomically
from rra_ray.study.layout import Layout
from rra_ray.study.plan import next_runs
from rra_ray.study.records import read_record
from rra_ray.study.run import Run, group_trials
from rra_ray.study.study import Study


class Account(Settings):
    commands: dict[float, float] = Field(default_factory=dict)
    """When each `tune` under a budget began and ended. Of one that was killed, epochs tell more."""
    spent_minutes: float = 0.0
    """The largest budget that has ended the search."""
    awaited: bool = False
    """Whether the search went past its time, since no trial had finished."""

    def is_spent(self, space: SearchSpace) -> bool:
        return space.budget_minutes is not None and space.budget_minutes <= self.spent_minutes

    def seconds(self, runs: Iterable[Run]) -> float:
        return busy_seconds(runs, self.commands.items())

    def seconds_left(self, space: SearchSpace, runs: Iterable[Run]) -> float:
        if space.budget_minutes is None:
            return float("inf")
        return max(0.0, 60 * space.budget_minutes - self.seconds(runs))

    def with_command(self, started_at: float, now: float) -> "Account":
        return self.model_copy(update={"commands": self.commands | {started_at: now}})


def read_account(study: Location) -> Account:
    file = Layout(study).budget
    return read_record(Account, file) if file.exists() else Account()


def write_account(study: Location, account: Account) -> None:
    write_atomically(Layout(study).budget, account.model_dump_json())


def is_spent(study: Study) -> bool:
    """Whether the budget has ended the search. It never does so without a finished trial."""
    account, space, runs = read_account(study.path), study.space, study.runs
    if study.winner is None:
        return False
    if account.commands or account.spent_minutes:
        return account.is_spent(space)
    # Releases up to 0.2 kept no account, so only their trials tell.
    ahead = next_runs(space, runs) if account.seconds_left(space, runs.values()) == 0 else []
    return bool(ahead) and all(run.status != "running" for run in runs.values())


def book_command(study: Location, started_at: float, ended_at: float) -> None:
    """A command that searched nothing has no entry, and gets none."""
    if started_at in (account := read_account(study)).commands:
        write_account(study, account.with_command(started_at, ended_at))


def busy_seconds(runs: Iterable[Run], commands: Iterable[tuple[float, float]] = ()) -> float:
    """Wall time during which any trial was training, or one of the `commands` ran."""
    epochs = ((e.ended_at - e.seconds, e.ended_at) for run in runs for e in run.epochs)
    total = covered = 0.0
    for start, end in sorted([*epochs, *commands]):
        total += max(0.0, end - max(start, covered))
        covered = max(covered, end)
    return total


def budget_words(study: Study) -> list[str]:
    return [*filter(None, (own(study) for own in (ending_words, unequal_words, overrun_words)))]


def ending_words(study: Study) -> str:
    """Empty unless the budget ended the search."""
    if not is_spent(study):
        return ""
    space, ended = study.space, _ended_trials(study.runs.values())
    done = sum(ended[variant, None] for variant in space.variants)
    return (
        f"The time budget of {space.budget_minutes:g} min ended the search after {done:,} of "
        f"{sum(map(space.trial_count, space.variants)):,} trials."
    )


def unequal_words(study: Study) -> str:
    """Empty unless the budget left a variant with fewer of its trials than another had."""
    if not is_spent(study) or len((space := study.space).variants) == 1:
        return ""
    ended, searches = _ended_trials(study.runs.values()), (None, *range(space.outer_folds or 0))
    most = max(ended.values())
    if all(
        ended[variant, outer_fold] == min(most, space.trial_count(variant))
        for variant in space.variants
        for outer_fold in searches
    ):
        return ""
    counts = []
    for variant in space.variants:
        own = sorted({ended[variant, outer_fold] for outer_fold in searches})
        counts.append(f"{space.display_names[variant]}: {' or '.join(map(str, own))}")
    return (
        f"The time budget left the variants with unequal numbers of trials ({'; '.join(counts)}), "
        "which favours those with more when they are compared."
    )


def overrun_words(study: Study) -> str:
    """Empty unless the study has taken longer than its budget."""
    account, minutes = read_account(study.path), study.space.budget_minutes
    if (
        not (minutes and account.commands)
        or (over := account.seconds(study.runs.values()) - 60 * minutes) < 1
    ):
        return ""
    why = ", since one trial must finish whatever the budget" * account.awaited
    return f"The study overran its budget of {minutes:g} min by {over:,.0f} s{why}."


def _ended_trials(runs: Collection[Run]) -> Counter[tuple[str, int | None]]:
    trials = group_trials(runs).values()
    return Counter(t.first.ladder for t in trials if t.status not in ("running", "stopped"))
