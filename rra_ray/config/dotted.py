"""Dotted keys such as `train.lr`, to and from nested settings."""

from collections.abc import Mapping, Sequence
from typing import Any


def flatten(nested: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        if isinstance(value, Mapping):
            flat |= {f"{key}.{inner}": leaf for inner, leaf in flatten(value).items()}
        else:
            flat[key] = value
    return flat


def replaced(nested: Any, path: Sequence[str], value: Any) -> Any:
    """A copy of `nested` with `value` at `path`."""
    if not path:
        return value
    branch = nested if isinstance(nested, Mapping) else {}
    return {**branch, path[0]: replaced(branch.get(path[0]), path[1:], value)}
