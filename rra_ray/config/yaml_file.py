"""YAML as people write it: `1e-3` is a number, `no` and `0042` are text, no key repeats."""

import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml

from rra_ray.errors import UserError

MAX_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_VALUES = 100_000

_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9]*)",
    "float": r"[-+]?(([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+)",
    "merge": r"<<",
}


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: dict[Any, Any] = {  # noqa: RUF012
        None: [
            (f"tag:yaml.org,2002:{kind}", re.compile(f"(?:{pattern})$"))
            for kind, pattern in _SCALARS.items()
        ]
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        self.flatten_mapping(node)
        # Keys are names, so `1:` and `null:` stay as typed.
        return {key.value: self.construct_object(value, deep) for key, value in node.value}


def _check_nodes(root: yaml.Node) -> None:
    pending = [(root, 0)]
    for _ in range(MAX_VALUES):
        if not pending:
            return
        node, depth = pending.pop()
        line = node.start_mark.line + 1
        if depth > MAX_DEPTH:
            raise yaml.YAMLError(f"line {line} is nested more than {MAX_DEPTH} levels deep")
        if isinstance(node, yaml.SequenceNode):
            pending += [(item, depth + 1) for item in node.value]
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, value in node.value:
                where = f"line {key.start_mark.line + 1}"
                if not isinstance(key, yaml.ScalarNode):
                    raise yaml.YAMLError(f"{where} has a key that is not a plain name")
                if key.value in seen:
                    raise yaml.YAMLError(f"{where} repeats the key {key.value!r}")
                seen.add(key.value)
                pending.append((value, depth + 1))
    raise yaml.YAMLError(f"it holds more than {MAX_VALUES:,} values once aliases are expanded")


def parse_yaml(text: str | bytes, origin: str) -> Any:
    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        if root is None:
            return None
        _check_nodes(root)
        return loader.construct_document(root)
    except (yaml.YAMLError, RecursionError, ValueError, KeyError) as error:
        raise UserError(f"{origin} is not valid YAML: {error}") from None


def read_yaml(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise UserError(f"There is no file {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes for a YAML file.")
    content = parse_yaml(path.read_bytes(), str(path))
    if not isinstance(content, dict):
        raise UserError(f"{path} must hold `key: value` settings.")
    return content
