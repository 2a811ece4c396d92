"""Why training broke off, in words that a user can act on. Imports no torch."""

import re
import traceback
from pathlib import Path

from rra_ray.config.own_files import is_installed
from rra_ray.errors import UserError, is_out_of_memory
from rra_ray.training.job import EpochResult

_MEMORY_REMEDY = (
    "Give it more memory, or run fewer trials at once: put `taskset -c CORE` before the command, "
    "or on GPUs add `--trials-per-gpu 1`, and lower any `--stacked-trials`. Or start another "
    "study, with a smaller train.batch_size or model."
)
# How Ray, and gloo on the other ranks, speak of a process that has gone.
_DEATH = re.compile(r"ActorDiedError|actor died|health check failed|low on memory| by peer")


class WorkerFault(Exception):
    """Holds one line, which can be found again in whatever Ray wraps around it."""


def stall_seconds(last: EpochResult | None) -> float:
    """How long a network may go without a step, by the pace of its last epoch."""
    return max(60, 20 * last.training_seconds) if last else 600


def describe_error(error: BaseException) -> str:
    """One line, which names the place if the user's own code is at fault."""
    if is_out_of_memory(error):
        return f"It ran out of memory. {_MEMORY_REMEDY}"
    words = str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
    if isinstance(error, SystemExit):
        words = f"The model's code calls sys.exit({error.code!r}), and must not"
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if (file := Path(frame.filename)).is_absolute() and not is_installed(file):
            return " ".join(f"{words} ({file}, line {frame.lineno})".split())
    return " ".join(words.split())


def describe_failure(details: str, silent_seconds: float, last: EpochResult | None) -> str:
    """From Ray's account of a failed worker, and the time since that run was last heard of."""
    faults = re.findall(r"WorkerFault: (.*)", details)
    if own := [fault for fault in faults if not _DEATH.search(fault)]:
        return str(own[-1])
    if not _DEATH.search(details):
        return details.strip().splitlines()[-1]
    died = f"Its worker was killed, most likely for running out of memory. {_MEMORY_REMEDY}"
    if silent_seconds < stall_seconds(last):
        return died
    stalled = f"It stalled for {silent_seconds:.0f} s; ray.log shows the line where it hung."
    # Without an epoch to go by, so long a silence may have been honest work.
    return stalled if last else f"{stalled} If it shows none: {died}"
