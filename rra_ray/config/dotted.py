"""Dotted keys such as `train.lr`, to and from nested settings."""

from collections.abc import Mapping, Sequence
from typing import Any

from rra_ray.errors import UserError


def flatten(nested: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        leaves = {key: value}
        if isinstance(value, Mapping):
            leaves = {f"{key}.{inner}": leaf for inner, leaf in flatten(value).items()}
        if twice := flat.keys() & leaves.keys():
            raise UserError(f"{min(twice)} is set twice, once nested and once dotted; keep one.")
        flat |= leaves
    return flat


def replaced(nested: Any, path: Sequence[str], value: Any) -> Any:
    """A copy of `nested` with `value` at `path`."""
    if not path:
        return value
    branch = nested if isinstance(nested, Mapping) else {}
    return {**branch, path[0]: replaced(branch.get(path[0]), path[1:], value)}
