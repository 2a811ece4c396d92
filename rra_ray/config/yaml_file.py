"""YAML as people write it: `1e-3` is a number, `no` and `0042` are text, no key repeats."""

import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml
from yaml.reader import ReaderError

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
# YAML allows tabs around a value, but PyYAML does not.
_SPACING_TABS = re.compile(r"(?<=[:,])\t+|\t(?=[ \t]{0,200}[#\r\n\0])")


class _Decimal(float):
    """A number that may turn out to be a name or a code, where `1.10` is not `1.1`."""

    text: str

    def __str__(self) -> str:
        return self.text


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: dict[Any, Any] = {  # noqa: RUF012
        None: [
            (f"tag:yaml.org,2002:{kind}", re.compile(f"(?:{pattern})$"))
            for kind, pattern in _SCALARS.items()
        ]
    }

    def __init__(self, text: str | bytes) -> None:
        super().__init__(text)
        self.buffer = _SPACING_TABS.sub(lambda tabs: " " * len(tabs[0]), self.buffer)
        self._depth = self._values = 0

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        """Stops at a limit, before the rest is read."""
        is_key = isinstance(parent, yaml.MappingNode) and index is None
        self._values += not is_key
        _check_limits(self._values, self._depth, self.line)
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node

    def construct_decimal(self, node: yaml.ScalarNode) -> float:
        number = _Decimal(node.value)
        number.text = node.value
        return number

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        self.flatten_mapping(node)
        # Keys are names, so `1:` and `null:` stay as typed.
        return {key.value: self.construct_object(value, deep) for key, value in node.value}


_Loader.add_constructor("tag:yaml.org,2002:float", _Loader.construct_decimal)


def _check_limits(values: int, depth: int, line: int) -> None:
    if depth > MAX_DEPTH:
        raise yaml.YAMLError(f"line {line + 1} is nested more than {MAX_DEPTH} levels deep")
    if values > MAX_VALUES:
        raise yaml.YAMLError(f"it holds more than {MAX_VALUES:,} values once aliases are expanded")


def _check_nodes(root: yaml.Node) -> None:
    pending, values = [(root, 0)], 0
    while pending:
        node, depth = pending.pop()
        values += 1
        _check_limits(values, depth, node.start_mark.line)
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


def _cause(error: Exception) -> str:
    if isinstance(error, ReaderError):
        return f"it has an unreadable character at position {error.position}; save it as UTF-8 text"
    if not isinstance(error, yaml.MarkedYAMLError) or not (mark := error.problem_mark):
        return str(error)
    if mark.buffer and mark.buffer.startswith("\t", mark.pointer):
        return f"line {mark.line + 1} has a tab; YAML is indented with spaces"
    return (
        str(error).replace('in "<byte string>", ', "at ").replace('in "<unicode string>", ', "at ")
    )


def parse_yaml(text: str | bytes, origin: str) -> Any:
    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        if root is None:
            return None
        _check_nodes(root)
        return loader.construct_document(root)
    except (yaml.YAMLError, ValueError, KeyError) as error:
        raise UserError(f"{origin} is not valid YAML: {_cause(error)}") from None


def read_yaml(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise UserError(f"There is no file {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes for a YAML file.")
    content = parse_yaml(path.read_bytes(), str(path))
    if not isinstance(content, dict):
        raise UserError(f"{path} must hold `key: value` settings.")
    return content
