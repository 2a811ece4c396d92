"""Finding the header of a table, and the wanted columns in it."""

import csv
import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from rra_ray.errors import UserError, nearest

MAX_TITLE_LINES = 50
OPENING_BYTES = 100_000


@dataclass(frozen=True)
class Header:
    names: Sequence[str]
    delimiter: str = ","
    row: int = 0
    """Its row in the file, counted from 1. It is 0 for Parquet, and -1 for a frame, as in iloc."""

    def locate(self, path: object, wanted: Collection[str], optional: Collection[str]) -> list[str]:
        """The wanted and optional columns that are present, each exactly once."""
        keys = [column_key(name) for name in self.names]
        if missing := [name for name in wanted if column_key(name) not in keys]:
            advice = nearest(missing[0], self.names)
            if self.row > 0 and len(missing) == len(wanted):
                advice += (
                    f" A header must follow at most {MAX_TITLE_LINES} lines of title, and end "
                    f"within {OPENING_BYTES:,} bytes."
                )
            raise UserError(f"{path} has no column {missing[0]!r}. {advice}")
        present = [name for name in dict.fromkeys([*wanted, *optional]) if column_key(name) in keys]
        for name in present:
            if keys.count(column_key(name)) > 1:
                raise UserError(f"{path} has more than one column {name!r}; rename one.")
        return present

    def position(self, name: str) -> int:
        return [column_key(name) for name in self.names].index(column_key(name))


def column_key(name: str) -> str:
    """The same for `Stay ID`, `stay_id` and `StayId`."""
    return re.sub(r'[\s"_-]+', "", unicodedata.normalize("NFKC", name).casefold())


def find_header(opening: str, wanted: Collection[str]) -> Header:
    """The first line, under whichever separator, that holds the most wanted columns."""
    keys = {column_key(name) for name in wanted}
    # A quoted name may run over several lines.
    lines = re.findall(r"[^\r\n]*(?:\r\n?|\n|$)", opening)
    headers = [
        Header(next(csv.reader(lines[above:], delimiter=mark)), mark, above + 1)
        for above in range(min(len(lines), MAX_TITLE_LINES + 1))
        for mark in ",;\t|"
    ]
    return max(
        headers,
        key=lambda header: (len(keys & set(map(column_key, header.names))), len(header.names) > 1),
    )
