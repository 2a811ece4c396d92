"""From a search-space file and `--set` overrides to a checked SearchSpace."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rra_ray.config.dotted import flatten, replaced
from rra_ray.config.space import SearchSpace
from rra_ray.config.yaml_file import parse_yaml, read_yaml
from rra_ray.errors import UserError, nearest

_DEMO_STAYS = 800


@dataclass(frozen=True)
class LoadedSpace:
    space: SearchSpace
    file: Path
    demo_stays: int


def bundled_spaces() -> dict[str, Path]:
    package = Path(__file__).parents[1]
    # A wheel holds them inside the package, a checkout beside it.
    folders = (package.parent / "search_spaces", package / "search_spaces")
    return {file.stem: file for folder in folders for file in sorted(folder.glob("*.yaml"))}


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    overrides = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals or not text.strip():
            raise UserError(f"--set {assignment} must have the form KEY=VALUE.")
        overrides[key.strip()] = parse_yaml(text, f"--set {key}")
    return overrides


def load_space(
    source: str | Path, overrides: Mapping[str, Any] | None = None, *, demo: bool = False
) -> LoadedSpace:
    file = _find(source)
    values = {"name": file.stem} | read_yaml(file)
    demo_overrides = values.pop("demo", None) or {}
    if not isinstance(demo_overrides, dict):
        raise UserError(f"{file}: demo must hold `key: value` overrides.")
    overrides = dict(overrides or {})
    stays = overrides.pop("demo.stays", demo_overrides.pop("stays", _DEMO_STAYS))
    if not isinstance(stays, int) or stays < 1:
        raise UserError(f"demo.stays is {stays!r}; it must be a positive whole number.")
    for key, value in [*(demo_overrides.items() if demo else ()), *overrides.items()]:
        values = _override(values, key, value)
    space = SearchSpace.parse(values, str(source))
    for key in flatten(overrides):
        if all(key in arm.changes or key in (arm.search or ()) for arm in space.variants.values()):
            raise UserError(
                f"Every variant sets {key} itself, so setting it here would change nothing. "
                f"Use variants.NAME.{key}, or remove a variant with variants.NAME=null."
            )
    list(space.extremes())
    return LoadedSpace(space, file.absolute(), stays)


def _find(source: str | Path) -> Path:
    if Path(source).is_file():
        return Path(source)
    bundled = bundled_spaces()
    if str(source) not in bundled:
        raise UserError(
            f"{source} is neither a file nor a bundled search space. "
            f"{nearest(Path(source).stem, bundled)}"
        )
    return bundled[str(source)]


def _override(values: dict[str, Any], key: str, value: Any) -> dict[str, Any]:
    section, _, rest = key.partition(".")
    if section in ("inputs", "model", "train"):
        if isinstance(value, Mapping):
            for inner, leaf in flatten(value).items():
                values = _override(values, f"{key}.{inner}", leaf)
            return values
        # Fixing a searched setting takes it out of the search.
        values = _without(values, "search", key)
    path = _path(key)
    if section == "variants" and rest:
        names = values.get("variants") or {}
        if path[1] not in names and not isinstance(value, Mapping):
            raise UserError(f"There is no variant {path[1]!r}. {nearest(path[1], names)}")
    if section in ("variants", "search") and len(path) == 2 and value is None:
        return _without(values, section, path[1])
    return dict(replaced(values, path, value))


def _path(key: str) -> list[str]:
    """Split a key, keeping whole the dotted names that `search` and `variants` use as keys."""
    match key.split("."):
        case ["search", *setting] if setting:
            return ["search", ".".join(setting)]
        case ["variants", name, *setting] if setting:
            inner = ".".join(setting)
            nested = setting[0] in ("search", "published")
            return ["variants", name, *(_path(inner) if nested else [inner])]
        case parts:
            return parts


def _without(values: dict[str, Any], section: str, key: str) -> dict[str, Any]:
    if not isinstance(values.get(section), dict):
        return values
    return values | {section: {name: v for name, v in values[section].items() if name != key}}
