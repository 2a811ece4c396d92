"""YAML as people write it: `1e-3` is a number, `no` and `0042` are text, no key repeats."""

import re
from collections import ChainMap
from pathlib import Path
from typing import Any

import yaml

from rra_ray.errors import UserError

MAX_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_VALUES = 100_000

# Every standard schema would read the codes 038 and 250.00 as other numbers.
_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9]*)",
    "float": r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?",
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
        None: [(f"tag:yaml.org,2002:{k}", re.compile(f"({v})$")) for k, v in _SCALARS.items()]
    }

    def __init__(self, text: str | bytes) -> None:
        super().__init__(text)
        self.buffer = _SPACING_TABS.sub(lambda tabs: " " * len(tabs[0]), self.buffer)
        self._composed = self._built = 0

    def compose_node(self, parent: Any, index: Any) -> yaml.Node:
        """Stops at a limit, before the rest is read."""
        self._composed += index is not None
        _check_limits(self._composed, len(self.marks), self.line)
        return super().compose_node(parent, index)

    def build(self, node: yaml.Node, depth: int = 0) -> Any:
        """With aliases expanded. Keys are names, so `1:` and `null:` stay as typed."""
        self._built += 1
        _check_limits(self._built, depth, node.start_mark.line)
        if isinstance(node, yaml.ScalarNode):
            value = self.construct_document(node)
            if isinstance(value, float):
                value = _Decimal(value)
                value.text = node.value
            return value
        if node.tag not in (self.DEFAULT_SEQUENCE_TAG, self.DEFAULT_MAPPING_TAG):
            self.construct_undefined(node)
        if isinstance(node, yaml.SequenceNode):
            return [self.build(item, depth + 1) for item in node.value]
        own: dict[str, Any] = {}
        for key, item in node.value:
            where = f"line {key.start_mark.line + 1}"
            if not isinstance(key, yaml.ScalarNode):
                raise ValueError(f"{where} has a key that is not a plain name")
            if key.value in own:
                raise ValueError(f"{where} repeats the key {key.value!r}")
            own[key.value] = self.build(item, depth + 1)
        merged = own.pop("<<", [])
        return dict(ChainMap(own, *(merged if isinstance(merged, list) else [merged])))


def _check_limits(values: int, depth: int, line: int) -> None:
    if depth > MAX_DEPTH:
        raise ValueError(f"line {line + 1} is nested more than {MAX_DEPTH} levels deep")
    if values > MAX_VALUES:
        raise ValueError(f"it holds more than {MAX_VALUES:,} values once aliases are expanded")


def parse_yaml(text: str | bytes, origin: str) -> Any:
    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        return root and loader.build(root)
    except yaml.reader.ReaderError as error:
        cause = f"it has an unreadable character at position {error.position}; save it as UTF-8"
    except (yaml.YAMLError, ValueError, KeyError, TypeError) as error:
        cause = re.sub(r'in "<\w+ string>", ', "at ", str(error))
        if (mark := getattr(error, "problem_mark", None)) and mark.buffer[mark.pointer] == "\t":
            cause = f"line {mark.line + 1} has a tab; YAML is indented with spaces"
    raise UserError(f"{origin} is not valid YAML: {cause}")


def read_yaml(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise UserError(f"There is no file {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes for a YAML file.")
    content = parse_yaml(path.read_bytes(), str(path))
    if not isinstance(content, dict):
        raise UserError(f"{path} must hold `key: value` settings.")
    return content
