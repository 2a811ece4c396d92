"""How a long step tells its caller where it is."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the name of a step, the amount done and the whole amount."""


def silent(step: str, done: int, total: int) -> None:
    """Report to nobody."""
