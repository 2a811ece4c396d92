"""The error that a user can act on."""

from collections.abc import Iterable
from difflib import SequenceMatcher

_NEAR = 0.75
_LISTED = 30


class UserError(Exception):
    """Its message names the cause and the remedy, and is printed without a traceback."""


def nearest(word: str, valid: Iterable[str]) -> str:
    """A sentence that points from a wrong name to a valid one that is near, or else lists some."""
    names = list(dict.fromkeys(valid))
    own, others = _parts(word), {name: _parts(name) for name in names}
    # Two keys of one section share its name, which says nothing of how near they are.
    likeness = {name: _likeness(own[-1], parts[-1]) for name, parts in others.items()}
    if near := [name for name in names if likeness[name] >= _NEAR]:
        best = max(near, key=lambda name: (likeness[name], _likeness(word, name)))
        return f"The nearest valid one is {best!r}."
    if not names:
        return "None is valid here."
    names = [name for name in names if others[name][:-1] == own[:-1]] or names
    rest = f" and {len(names) - _LISTED} more" * (len(names) > _LISTED)
    return f"The valid ones are {', '.join(names[:_LISTED])}{rest}."


def _parts(name: str) -> list[str]:
    return name.casefold().split(".")


def _likeness(one: str, other: str) -> float:
    """Swapped letters and a missing word, as in `epochs` for `max_epochs`, are near too."""
    shorter, longer = sorted((one, other), key=len)
    near = sorted(one) == sorted(other) or shorter in longer.split("_")
    return max(SequenceMatcher(None, one, other).ratio(), _NEAR * near)


def is_out_of_memory(error: BaseException) -> bool:
    """Torch, LightGBM and Ray raise errors of their own."""
    signs = ("allocate memory", "out of memory", "low on memory", "bad_alloc")
    return isinstance(error, MemoryError) or any(sign in str(error) for sign in signs)
