"""From the concepts that a database charts to the tables and items to read."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from rra_ray.config.cohort import Cohort
from rra_ray.config.concept import Concept, Entry
from rra_ray.data.channels import CONCEPTS, Variable, as_variable, choose_channels
from rra_ray.data.draft import RESERVED_COLUMNS
from rra_ray.data.events import EventTable, Findings
from rra_ray.data.grid import HOUR, HourlyGrid
from rra_ray.data.items import Item
from rra_ray.data.own_columns import check_channel_name
from rra_ray.data.sources.folder import Folder
from rra_ray.data.states import UNKNOWN_DOSE
from rra_ray.data.tables.rows import fold
from rra_ray.errors import UserError, nearest

_NEEDED = ("stay", "patient", "time", "end", "item", "value")
_IF_PRESENT = ("recorded", "label", "stated_unit")


@dataclass(frozen=True)
class Layout:
    """One table of a database."""

    file: str
    roles: Mapping[str, Any]
    """The fields of its EventTable."""
    optional: bool = False
    """Without it, measurements still have their other tables."""
    recode: Mapping[str, Mapping[str, str]] = field(default_factory=dict)


class ConceptTables:
    """The built-in channels and a cohort's own, as one downloaded database holds them."""

    def __init__(
        self,
        folder: Folder,
        database: Literal["mimic", "eicu"],
        layouts: Mapping[str, Layout | None],
        cohort: Cohort,
        columns: Collection[str],
        mapping: Mapping[str, Mapping[str, Sequence[Entry]]] | None = None,
    ) -> None:
        """A layout is None for another version's table; `columns` are those of the stays.

        A user's `mapping`, by channel and table, takes the place of the database's own items.
        """
        self._folder, self._own = folder, cohort.new_channels
        self._layouts = {table: layout for table, layout in layouts.items() if layout}
        self._concepts: dict[str, Concept] = {**CONCEPTS, **self._own}
        listed = mapping or {name: getattr(own, database) for name, own in self._concepts.items()}
        self._entries = {
            name: _by_table(name, listed.get(name, {}), layouts) for name in self._concepts
        }
        for name in self._own:
            check_channel_name(name, {*RESERVED_COLUMNS, *columns}, "The cohort")
            if not self._entries[name]:
                raise UserError(
                    f"The cohort's new channel {name} lists no items of this source; give them "
                    + ("in the mapping, under `channels:`." if mapping else f"under `{database}:`.")
                )
        self._absent = [t for t, layout in self._layouts.items() if not folder.find(layout.file)]
        mapped = [name for name, entries in self._entries.items() if entries]
        choice = [*(cohort.channels or ["rra"]), *self._own]
        chosen = choose_channels(choice, mapped)
        named = [name for name in choice if name != "all"]
        demanded = choose_channels(named, mapped) if named else []
        dropped = [name for name in chosen if name not in demanded and self._lacks(name)]
        self.variables: dict[str, Variable] = {
            name: as_variable(name, self._concepts[name]) for name in mapped if name not in dropped
        }
        read = {table for name in chosen if name not in dropped for table in self._entries[name]}
        self.used = [t for t in self._layouts if t in read and t not in self._absent]
        self._chosen = chosen

    def open(self, channels: Sequence[str]) -> list[EventTable]:
        for name in channels:
            for table in self._lacks(name):
                needing = ", ".join(name for name in channels if table in self._lacks(name))
                raise self._folder.missing(self._layouts[table].file, f", needed for {needing}")
        tables = []
        for table, layout in self._layouts.items():
            items = [item for name in channels for item in self._items(name, table)]
            if items and table not in self._absent:
                roles = layout.roles
                columns = [roles[role] for role in _NEEDED if roles.get(role)]
                worded = any(item.words or item.means is not None for item in items)
                columns += [roles["text"]] if worded and "text" in roles else []
                columns += [] if "item" in roles else [item.name for item in items]
                optional = [roles[role] for role in _IF_PRESENT if roles.get(role)]
                optional += [*roles.get("errors", ()), *roles.get("stops", ())]
                columns = list(dict.fromkeys(columns))
                file = self._folder.open(layout.file, columns, optional, layout.recode)
                tables.append(EventTable(file, items, **roles))
        return tables

    def review(self, findings: Sequence[Findings], grid: HourlyGrid) -> Iterator[str]:
        # The grid also holds the channels that only a clinical score reads.
        wanted = dict.fromkeys([*self._chosen, *grid.positions])
        for table in self._absent:
            if names := ", ".join(name for name in wanted if table in self._entries[name]):
                file = self._layouts[table].file
                yield f"There is no {file} table, so its readings of {names} are left out."
        # A misspelt item of the user's own would otherwise pass for one that is never charted.
        charted = {found.table.items[number].channel for found in findings for number in found.seen}
        for found in findings:
            for number, item in enumerate(found.table.items):
                if item.channel in self._own and number not in found.seen:
                    absence = (
                        f"{found.table.file.path.name} has no {item.name!r} for {item.channel}."
                    )
                    if item.channel not in charted:
                        raise UserError(f"{absence} Correct the cohort's new_channels.")
                    yield absence
        for name in self._own:
            if grid.implausible[name] > grid.plausible[name]:
                concept = self._own[name]
                raise UserError(
                    f"Most readings of {name} are not numbers from {concept.low:g} to "
                    f"{concept.high:g}; correct its range, or give its items a scale or values."
                )

    def _lacks(self, channel: str) -> list[str]:
        """The absent tables that a channel cannot do without."""
        tables = self._entries[channel]
        absent = [table for table in tables if table in self._absent]
        if channel in self._own or self._concepts[channel].hourly != "mean":
            return absent
        return [table for table in absent if not self._layouts[table].optional]

    def _items(self, channel: str, table: str) -> Iterator[Item]:
        is_state = self._concepts[channel].hourly == "state"
        for entry in self._entries[channel].get(table, ()):
            for name, folded in zip(entry.items, fold(entry.items).to_pylist(), strict=True):
                parts = map(re.escape, folded.split("*"))
                yield Item(
                    name,
                    channel,
                    (entry.scale, 0),
                    entry.values,
                    pattern=re.compile(".*".join(parts)) if "*" in name else None,
                    scale_by_unit=entry.scale_by_unit,
                    means=UNKNOWN_DOSE if entry.means == "unknown" else entry.means,
                    # A state that is charted without a duration marks its own hour.
                    lasts=max(1, round((entry.lasts or 0) * HOUR)) if is_state else None,
                    repeats=entry.repeats,
                )


def _by_table(
    channel: str, entries: Mapping[str, Sequence[Entry]], layouts: Mapping[str, Layout | None]
) -> dict[str, Sequence[Entry]]:
    """Under the tables' own names, whatever the letter case, less those of another version."""
    spellings = {table.lower(): table for table in layouts}
    spellings |= {layout.file.lower(): table for table, layout in layouts.items() if layout}
    for table in entries:
        if table.lower() not in spellings:
            raise UserError(
                f"The cohort's new channel {channel} names the table {table!r}, which cannot be "
                f"read. {nearest(table, layouts)}"
            )
    own = {spellings[table.lower()]: listed for table, listed in entries.items()}
    return {table: listed for table, listed in own.items() if layouts[table]}
