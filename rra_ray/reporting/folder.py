"""The folder `report/`, where users keep files too. Only what a report wrote is ever replaced."""

import re
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from statistics import median
from typing import NamedTuple
from urllib.parse import unquote

from rra_ray.reporting.refreshed import is_marked, refreshed
from rra_ray.storage import Location, files_under, write_atomically
from rra_ray.study.layout import Layout

_SUFFIXES = {"table": ("tables", "csv", "md", "tex"), "chart": ("figures", "svg", "pdf")}
_COPYING_SECONDS = 2


class Written(NamedTuple):
    beside: dict[str, str]
    """Where a file of ours went, by the name under which the user's own stands."""
    outdated: list[str]
    """LaTeX tables that the user has edited, and that this report does not write."""


def write_folder(layout: Layout, files: Mapping[str, bytes]) -> Written:
    """Replace the last report's files. Beside a user's file, ours becomes NAME.new.SUFFIX."""
    folder, record = layout.report, layout.report_checksums
    found = {_name(folder, file): file for file in files_under(folder)}
    if record.exists():
        known = set(record.read_bytes().decode(errors="replace").splitlines())
    else:
        shown = _named_by(layout.report_page, found)
        known = {_checksum(name, found[name].read_bytes()) for name in shown}
    known |= {_checksum(name, content) for name, content in files.items()}
    listed = {line.partition("  ")[2] for line in known} & found.keys()
    ours = {name: _checksum(name, found[name].read_bytes()) for name in listed}
    ours = {name: line for name, line in ours.items() if line in known}

    # On a Mac, names that differ only in letter case are one file.
    taken = {name.casefold() for name in found.keys() - ours.keys()}

    def place(name: str) -> str:
        return place(".new.".join(name.rsplit(".", 1))) if name.casefold() in taken else name

    theirs = {n: found[n].read_bytes() for n in found.keys() - ours.keys() if n.endswith(".tex")}
    # These stay the user's, so they get no checksum.
    shared = {
        name: merged
        for name in theirs.keys() & files.keys()
        if (merged := refreshed(theirs[name], files[name]))
    }
    placed = {place(name): content for name, content in files.items() if name not in shared}
    lines = {name: _checksum(name, content) for name, content in placed.items()}
    # Old and new first, so that an interruption disowns neither.
    write_atomically(record, "\n".join([*ours.values(), *lines.values(), ""]))
    for name in ours.keys() - placed.keys():
        found[name].unlink(missing_ok=True)
    for name, content in placed.items():
        if ours.get(name) != lines[name]:
            write_atomically(folder / name, content)
    for name, content in shared.items():
        if content != theirs[name]:
            write_atomically(folder / name, content)
    write_atomically(record, "\n".join([*lines.values(), ""]))
    return Written(
        {name: place(name) for name in files if name not in placed and name not in shared},
        sorted(name for name in theirs.keys() - files.keys() if is_marked(theirs[name])),
    )


def _name(folder: Location, file: Location) -> str:
    return str(file).removeprefix(str(folder))[1:].replace("\\", "/")


def _checksum(name: str, content: bytes) -> str:
    return f"{sha256(content).hexdigest()}  {name}"


def _named_by(page: Location, found: Mapping[str, Location]) -> list[str]:
    """Without checksums, a report's files are those that its page shows, unless saved since."""
    text = page.read_bytes().decode(errors="replace") if page.exists() else ""
    names = list(map(unquote, re.findall(r'<a href="report/([^"]+)"', text)))
    if names:
        # Any of these may have an edited caption, and its marked lines are refreshed anyway.
        names = [name for name in names if not name.endswith(".tex")]
    elif text:
        # Up to version 0.2, a page had no links, and each of its blocks had every format.
        names = ["methods.txt"]
        for kind, name in re.findall(r'<figure id="(table|chart)-([^"]+)"', text):
            subfolder, *suffixes = _SUFFIXES[kind]
            names += [f"{subfolder}/{name}.{suffix}" for suffix in suffixes]
    if not (saved := {name: _saved_at(found[name]) for name in names if name in found}):
        return []
    # The page was written last, but a copy of the study may have taken it first.
    written = max(_saved_at(page), median(saved.values()) + _COPYING_SECONDS)
    return [name for name, time in saved.items() if time <= written]


def _saved_at(file: Location) -> float:
    if isinstance(file, Path):
        return file.stat().st_mtime
    return file.modified()
