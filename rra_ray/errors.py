"""The error that a user can act on."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(Exception):
    """Its message names the cause and the remedy, and is printed without a traceback."""


def nearest(word: str, valid: Iterable[str]) -> str:
    """A sentence that points from a wrong name to the closest valid one."""
    matches = get_close_matches(word.lower(), list(valid), n=1, cutoff=0)
    return f"The nearest valid one is {matches[0]!r}." if matches else "None is valid here."


def is_out_of_memory(error: BaseException) -> bool:
    """Torch, LightGBM and Ray raise errors of their own."""
    signs = ("allocate memory", "out of memory", "low on memory", "bad_alloc")
    return isinstance(error, MemoryError) or any(sign in str(error) for sign in signs)
