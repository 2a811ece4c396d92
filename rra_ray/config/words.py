"""What a reader sees in place of a setting's, value's or column's name. See words.yaml."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

WORDS = yaml.load(Path(__file__).with_name("words.yaml").read_bytes(), yaml.CSafeLoader)
_SPELLINGS = {word.lower(): word for word in WORDS["spellings"].split()}
_SPELLINGS["sklearn"] = "scikit-learn"
_NAMING_COLUMNS = ("inputs.channels", "inputs.drop")


def readable(name: str) -> str:
    """For a name without words of its own: `apache_ii` reads "APACHE II"."""
    spaced = re.sub(r"(?<=[^\W_])_(?=[^\W_])", " ", name)
    return re.sub(r"\w+", lambda word: _SPELLINGS.get(word[0], word[0]), spaced)


def setting_words(key: str) -> str:
    return str(WORDS["settings"].get(key) or readable(key.rpartition(".")[2]))


def value_words(key: str, value: Any) -> str:
    match value:
        case None:
            return "not set"
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:g}"
        case Mapping():
            return ", ".join(f"{readable(str(k))} {value_words(key, v)}" for k, v in value.items())
        case list() | tuple():
            return joined([value_words(key, own) for own in value]) or "none"
        case str() if key in _NAMING_COLUMNS:
            return column_words(value)
        case str() if key == "model.code_embeddings":
            return "yes"  # The path may name a user or a machine.
        case str() if key in WORDS["values"]:
            # Of a class that is named by its import path, the name alone.
            return _entry(key, value)[0] or readable(value.rpartition(":")[2])
    return readable(str(value))


def value_meaning(key: str, value: Any) -> str:
    """A clause that defines the value, if a reader would need one."""
    words, meaning = _entry(key, value)
    return f"{words} {meaning}" if meaning else ""


def settings_words(values: Mapping[str, Any]) -> str:
    """As in "learning rate, 0.001; fusion, DSAF"."""
    return "; ".join(f"{setting_words(k)}, {value_words(k, v)}" for k, v in values.items())


def column_words(name: str) -> str:
    """Of a channel, static feature, score or subgroup."""
    return str(WORDS["columns"].get(name) or readable(name))


def columns_in_words(text: str, names: Collection[str]) -> str:
    """For a stored sentence that quotes some of these columns."""
    return re.sub(r"\w+", lambda word: column_words(word[0]) if word[0] in names else word[0], text)


def told_apart(names: Iterable[str], words: Callable[[str], str] = column_words) -> dict[str, str]:
    """Each name's words, or the name itself where two would read alike."""
    found = {name: words(name) for name in names}
    uses = Counter(found.values())
    return {name: own if uses[own] == 1 else name for name, own in found.items()}


def capitalised(words: str) -> str:
    """For the start of a sentence or a cell. A word such as pH stays as it is."""
    return words[0].upper() + words[1:] if words.partition(" ")[0].islower() else words


def joined(items: Sequence[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def counted(count: float, noun: str) -> str:
    return f"{count:,.10g} {noun}{'s' * (count != 1)}"


def _entry(key: str, value: Any) -> tuple[str, str]:
    entry = WORDS["values"].get(key, {}).get(value, "") if isinstance(value, str) else ""
    return (entry, "") if isinstance(entry, str) else (entry[0], entry[1])
