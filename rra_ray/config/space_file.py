"""From a search-space file or dict and `--set` overrides to a checked SearchSpace."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rra_ray.config.bundled import bundled_spaces
from rra_ray.config.dotted import flatten, replaced
from rra_ray.config.own_classes import as_settings
from rra_ray.config.space import SETTING_KEYS, SearchSpace, Variant
from rra_ray.config.train import TrialSettings
from rra_ray.config.yaml_file import parse_yaml, read_yaml
from rra_ray.errors import UserError, nearest

SpaceLike = str | Path | Mapping[str, Any] | SearchSpace
_DEMO_STAYS = 800
_SECTIONS = (*TrialSettings.model_fields, "variants", "search")


@dataclass(frozen=True)
class LoadedSpace:
    space: SearchSpace
    folder: Path
    """Where the modules that it names may lie."""
    demo_stays: int


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    overrides: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals or not text.strip():
            raise UserError(f"--set {assignment} must have the form KEY=VALUE.")
        key, value = key.strip(), parse_yaml(text, f"--set {key}")
        # A plain value replaces an earlier one, but pairs would be expected to merge with it.
        if overrides.pop(key, value) != value and isinstance(value, Mapping):
            raise UserError(f"--set gives {key} twice; join the two, or set one key at a time.")
        overrides[key] = value
    return overrides


def load_space(
    source: SpaceLike, overrides: Mapping[str, Any] | None = None, *, demo: bool = False
) -> LoadedSpace:
    if isinstance(source, str | Path):
        file, origin = _find(source), str(source)
        values, folder = {"name": file.stem} | read_yaml(file), file.absolute().parent
    else:
        values, folder, origin = _from_python(source), Path.cwd(), "The search space"
    demo_overrides = values.pop("demo", None) or {}
    if not isinstance(demo_overrides, dict):
        raise UserError(f"{origin}: demo must hold `key: value` overrides.")
    overrides = as_settings(overrides or {})
    stays = overrides.pop("demo.stays", demo_overrides.pop("stays", _DEMO_STAYS))
    if type(stays) is not int or stays < 1:
        raise UserError(f"demo.stays is {stays!r}; it must be a positive whole number.")
    for key, value in [*(demo_overrides.items() if demo else ()), *overrides.items()]:
        values = _keeping_reference(values, _override(values, key, value))
    # Commenting out a section's every line leaves its bare heading.
    values = {key: v for key, v in values.items() if v is not None or key not in _SECTIONS}
    space = SearchSpace.parse(values, origin)
    _check_effect(space, overrides)
    list(space.extremes())
    return LoadedSpace(space, folder, stays)


def names_a_study(source: object) -> bool:
    """A folder or a URL. One that is called like a bundled space needs `./` before it."""
    if isinstance(source, str) and (not source or source in bundled_spaces()):
        return False
    return isinstance(source, str | Path) and (
        "://" in str(source) or Path(source).expanduser().is_dir()
    )


def _from_python(source: object) -> dict[str, Any]:
    if isinstance(source, SearchSpace):
        return source.model_dump(mode="json")
    if not isinstance(source, Mapping):
        raise UserError(
            "A search space is a dict, a YAML file, a bundled name or a study, "
            f"not a {type(source).__name__}."
        )
    values: dict[str, Any] = {"name": "search"} | as_settings(source)
    for key in [key for key in values if "." in str(key)]:
        value = values.pop(key)
        values = replaced(values, _path(key, _section(values, "variants")), value)
    return values


def _find(source: str | Path) -> Path:
    if (file := Path(source).expanduser()).is_file():
        return file
    bundled = bundled_spaces()
    if str(source) not in bundled:
        raise UserError(
            f"{source} is neither a file nor a bundled search space. "
            f"{nearest(Path(source).stem, bundled)}"
        )
    return bundled[str(source)]


def _check_effect(space: SearchSpace, overrides: Mapping[str, Any]) -> None:
    for key in (leaf for name in overrides for leaf in flatten({name: overrides[name]})):
        if all(key in arm.changes for arm in space.variants.values()):
            raise UserError(
                f"Every variant sets {key} itself, so setting it here would change nothing. "
                f"Use variants.NAME.{key}, or remove a variant with variants.NAME=null."
            )
        if not any(space.reads(variant, key) for variant in space.variants):
            raise UserError(f"No variant's model.kind reads {key}, so it would change nothing.")
    for key in space.search:
        # An idle setting passes, or the command that began a study could not continue it.
        unused = not any(key in {*space.searched_in(v), *space.idle_in(v)} for v in space.variants)
        if unused and f"search.{key}" in overrides:
            raise UserError(f"No variant would search {key}; use variants.NAME.search.{key}.")
    if "trials" in overrides and space.method == "grid":
        raise UserError("method is grid, which runs every combination, so trials has no effect.")


def _override(values: dict[str, Any], key: str, value: Any) -> dict[str, Any]:
    path = _path(key, _section(values, "variants"))
    if path[0] not in SearchSpace.model_fields:
        valid = [*SearchSpace.model_fields, *SETTING_KEYS]
        ending = [name for name in valid if f".{name}".endswith(f".{path[-1]}")]
        raise UserError(f"There is no setting {key!r}. {nearest(key, ending or valid)}")
    if path[0] in TrialSettings.model_fields:
        for own, leaf in flatten({key: value}).items():
            values = replaced(_unsearched(values, own), own.split("."), leaf)
        return values
    if path[0] in ("variants", "search") and len(path) > 1:
        names = _section(values, path[0])
        adds = value is not None and (path[0] == "search" or len(path) == 2)
        if path[1] not in names and not adds:
            raise UserError(f"{path[0]} has no {path[1]!r}. {nearest(path[1], names)}")
        if len(path) == 2 and value is None:
            values = _unlisted_by_sharers(values, path[1]) if path[0] == "search" else values
            return _without(values, path[0], path[1])
        if len(path) == 2 and path[0] == "variants" and isinstance(value, Mapping):
            value = _dotted_arm(_section(names, path[1])) | _dotted_arm(value)
    return dict(replaced(values, path, value))


def _keeping_reference(before: Mapping[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    """Removing the reference variant leaves a study without a reference."""
    removed = _section(before, "variants").keys() - _section(after, "variants").keys()
    return (
        after | {"reference": None} if str(after.get("reference")) in map(str, removed) else after
    )


def _dotted_arm(arm: Mapping[str, Any]) -> dict[str, Any]:
    whole = {key: value for key, value in arm.items() if key in Variant.model_fields}
    return flatten({key: value for key, value in arm.items() if key not in whole}) | whole


def _unsearched(values: dict[str, Any], key: str) -> dict[str, Any]:
    """Fixing a setting takes it out of every search."""
    arms = _section(values, "variants")
    own = {name: _unlisted(_without(_section(arms, name), "search", key), key) for name in arms}
    return _unlisted(_without(values, "search", key), key) | ({"variants": own} if own else {})


def _unlisted_by_sharers(values: dict[str, Any], key: str) -> dict[str, Any]:
    """Out of the points of the study, and of the variants that have no search of their own."""
    arms = {name: _section(values["variants"], name) for name in _section(values, "variants")}
    own = {n: _unlisted(arm, key) if arm.get("search") is None else arm for n, arm in arms.items()}
    return _unlisted(values, key) | ({"variants": own} if own else {})


def _unlisted(values: dict[str, Any], key: str) -> dict[str, Any]:
    points = values.get("points_to_evaluate")
    if not isinstance(points, list | tuple) or not all(isinstance(own, dict) for own in points):
        return values
    kept = [{name: v for name, v in flatten(own).items() if name != key} for own in points]
    return values | {"points_to_evaluate": kept}


def _section(values: Mapping[str, Any], name: str) -> dict[str, Any]:
    section = values.get(name) or {}
    if not isinstance(section, dict):
        raise UserError(f"{name} must hold `key: value` pairs, not {section!r}.")
    return section


def _path(key: str, variants: Iterable[str] = ()) -> list[str]:
    """Split a key, keeping whole the dotted names that `search` and `variants` use as keys."""
    match key.split("."):
        case ["search", *setting] if setting:
            return ["search", ".".join(setting)]
        case ["variants", name, *setting] if setting:
            # A variant's own name may hold dots, as in `dropout0.1`.
            known = (own for own in variants if f"{key}.".startswith(f"variants.{own}."))
            name = max(known, key=len, default=name)
            if not (setting := setting[name.count(".") :]):
                return ["variants", name]
            inner = ".".join(setting)
            nested = setting[0] in ("search", "published")
            return ["variants", name, *(_path(inner) if nested else [inner])]
        case parts:
            return parts


def _without(values: dict[str, Any], section: str, key: str) -> dict[str, Any]:
    if not isinstance(values.get(section), dict):
        return values
    return values | {section: {name: v for name, v in values[section].items() if name != key}}
