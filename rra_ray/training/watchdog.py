"""Ends a process whose model hangs, so that the hang is handled as any lost worker is."""

import faulthandler
import time
from collections.abc import Iterator
from contextlib import contextmanager

from torch.optim.optimizer import register_optimizer_step_post_hook

from rra_ray.outage import on_waiting

_STDERR = 2


@contextmanager
def watchdog(seconds: float) -> Iterator[None]:
    """Prints every thread's stack and exits after `seconds` without an optimizer's step.

    Waiting for storage counts as a step.
    """
    started = armed = time.monotonic()

    def stepped(*_: object) -> None:
        nonlocal armed
        if (now := time.monotonic()) - armed > seconds / 60:
            armed = now
            # Validation takes no steps, and may be as slow as the steps so far.
            _arm(max(seconds, now - started))

    _arm(seconds)
    try:
        with register_optimizer_step_post_hook(stepped), on_waiting(stepped):
            yield
    finally:
        faulthandler.cancel_dump_traceback_later()


def _arm(seconds: float) -> None:
    # Its thread needs no GIL, which the hung code may hold.
    faulthandler.dump_traceback_later(seconds, exit=True, file=_STDERR)
