"""The commands and code blocks that the manual and `--help` show."""

import re
import shlex
import textwrap
from dataclasses import dataclass
from pathlib import Path

import click

from rra_ray.cli import main

ROOT = Path(__file__).parents[2]
PAGES = {
    str(page.relative_to(ROOT)): page.read_text()
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
}
_FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
# A command ends at a shell operator or a comment, or with the quote that it stands in.
_COMMAND = re.compile(r"(?<![\w/.-])rra-ray +((?:'[^'\n]*'|\"[^\"\n]*\"|[^'\"\n#&;|>)])+)")
_FIRST_WORD = re.compile(r"(^|\s--\s|[;&|('\":]|/bin/)\s*(\w+=\S*\s+)*$")


@dataclass(frozen=True)
class Example:
    page: str
    text: str

    def __str__(self):
        return f"{self.page}: {self.text.strip().splitlines()[0]}"


def blocks(*languages):
    return [
        Example(page, textwrap.dedent(text))
        for page, content in PAGES.items()
        for language, text in _FENCE.findall(content)
        if language in languages
    ]


def spans():
    return [
        Example(page, " ".join(text.split()).replace("\\|", "|"))
        for page, content in PAGES.items()
        for text in re.findall(r"`([^`]+)`", _FENCE.sub("", content))
    ]


def helps():
    commands = (main, *main.commands.values())
    return [Example(f"{c.name} --help", c.epilog.partition("Examples:")[2]) for c in commands]


def commands_in(examples):
    """What follows `rra-ray` wherever that begins a command."""
    return [
        Example(example.page, found[1].strip())
        for example in examples
        for line in example.text.replace("\\\n", " ").splitlines()
        for found in _COMMAND.finditer(line)
        if _FIRST_WORD.search(line[: found.start()])
    ]


def parse(command):
    """The click command and its parameters. A mention may leave out what is required."""
    words = shlex.split(re.sub(r"\[(--[^]]*|[A-Z]+)\](\.\.\.)?", r"\1", command.text))
    words = ["1" if word == "N" else word for word in words if word != "..."]
    if words[0].startswith("-") or words[0].isupper():
        words = words[1:] if words[0].isupper() else words
        main.make_parser(click.Context(main)).parse_args(words)
        return main, {}
    assert words[0] in main.commands, f"there is no command {words[0]}"
    subcommand = main.commands[words[0]]
    try:
        return subcommand, subcommand.make_context(words[0], words[1:]).params
    except (click.MissingParameter, click.exceptions.Exit):
        return subcommand, {}
