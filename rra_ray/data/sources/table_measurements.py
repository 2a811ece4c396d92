"""The measurement files of a hospital's own export."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from rra_ray.config.table import MINUTES_IN, Measure, TableMapping
from rra_ray.data.channels import GCS_PARTS, VARIABLES, Variable
from rra_ray.data.draft import RESERVED_COLUMNS
from rra_ray.data.events import EventTable, Findings
from rra_ray.data.grid import HourlyGrid
from rra_ray.data.items import Item
from rra_ray.data.own_columns import check_channel_name
from rra_ray.data.tables.file import TableFile, locate_table
from rra_ray.data.tables.rows import Rows, fold
from rra_ray.data.units import USUAL, WITHIN_ANY_STAY, conversions, unit_key
from rra_ray.errors import UserError, nearest

_FEWEST_TO_JUDGE = 3
_STAYS_TO_JUDGE_A_UNIT = 30


def mapped_variables(mapping: TableMapping, path: Path) -> dict[str, Variable]:
    known = dict(VARIABLES)
    taken = {*RESERVED_COLUMNS, *type(mapping.stays).model_fields}
    for name, channel in mapping.new_channels.items():
        check_channel_name(name, taken, path)
        known[name] = Variable(name, **channel.model_dump())
    names = [name for table in mapping.measurements for name in table.channels]
    for name in names:
        if name not in known:
            raise UserError(
                f"{path}: the channel {name!r} is neither built in nor under new_channels. "
                f"{nearest(name, known)}"
            )
    names += ["gcs_total"] if set(GCS_PARTS) <= set(names) else []
    return {name: known[name] for name in names}


def event_tables(
    mapping: TableMapping, path: Path, variables: Mapping[str, Variable], channels: Sequence[str]
) -> list[EventTable]:
    tables = []
    for table in mapping.measurements:
        items = [
            _item(measure, variables[channel], path)
            for channel, measures in table.channels.items()
            for measure in measures
            if channel in channels
        ]
        names = fold([item.name for item in items]).to_pylist()
        for item, name in zip(items, names, strict=True):
            if names.count(name) > 1:
                raise UserError(f"{path}: {item.name!r} of {table.file} is mapped twice.")
        if not items:
            continue
        columns = [table.stay_id, table.patient_id, table.time, table.reported, table.unit]
        columns += [table.variable, table.value] if table.variable else [i.name for i in items]
        file = locate_table(table.file, "measurements", path.parent)
        tables.append(
            EventTable(
                TableFile(file, list(filter(None, columns)), spelling=mapping),
                items,
                table.time,
                stay=table.stay_id,
                patient=table.patient_id,
                item=table.variable,
                value=table.value,
                unit=table.unit,
                recorded=table.reported,
                revised=bool(table.reported),
                minutes_from_entry=MINUTES_IN[table.time_unit] if table.time_unit else 0,
                drop_text_values=table.drop_text_values,
            )
        )
    return tables


def _item(measure: Measure, variable: Variable, path: Path) -> Item:
    known = conversions(variable)
    unit = unit_key(variable.unit if measure.unit is None else measure.unit)
    if unit not in known:
        raise UserError(
            f"{path}: {measure.unit!r} is not a known unit of {variable.name}; "
            f"give one of {', '.join(filter(None, known))}, or a scale to {variable.unit}."
        )
    scale, offset = known[unit]
    item = Item(measure.name, variable.name, (scale * measure.scale, offset), measure.values)
    stated = measure.model_fields_set & {"unit", "scale"}
    own = variable is not VARIABLES.get(variable.name)
    return item if stated or own else replace(item, usual=USUAL.get(variable.name, item.usual))


def review(
    mapping: TableMapping, stays: Rows, findings: Sequence[Findings], grid: HourlyGrid
) -> Iterator[str]:
    """Refuse the mistakes of mapping that only the data reveal, and note the lesser ones."""
    readings = [stays.reading, *(found.table.file.reading for found in findings)]
    zoned = {has_zone: r.path for r in readings for has_zone in r.times.zoned}
    if len(zoned) > 1:
        raise UserError(
            f"{zoned[True]} has times with a time zone and {zoned[False]} has times without; "
            "set `timezone:` in the mapping to the zone of the latter."
        )
    charted = {found.table.items[number].channel for found in findings for number in found.seen}
    for found in findings:
        path = found.table.file.path
        if not found.rows and mapping.labels != "none":
            raise UserError(f"{path} has a header and no readings.")
        if not found.placed and (found.unplaced or not found.table.item):
            raise UserError(
                f"No row of {path} has a reading, a time and an id that the stays have."
            )
        for column in found.table.file.reading.times.only_midnights:
            raise UserError(
                f"{path}: {column} has no time of day, since every time in it is "
                "midnight. A reading would seem known before it was made; export the times too."
            )
        if found.unplaced:
            count = f"{found.unplaced:,}"
            yield f"Rows of {path.name} left out for want of a time or a known id: {count}."
        for number, item in enumerate(found.table.items):
            if number not in found.seen:
                absence = f"{path.name} has no {found.table.item} {item.name!r} for {item.channel}."
                # A few stays to score may well lack a variable; a training set should not.
                if item.channel not in charted and mapping.labels != "none":
                    raise UserError(f"{absence} Correct the mapping, or remove the channel.")
                yield absence
    for name, dropped in grid.implausible.items():
        if dropped >= _FEWEST_TO_JUDGE and dropped > grid.plausible[name]:
            variable = grid.variables[grid.positions[name]]
            raise UserError(
                f"Most readings of {name} are not numbers from {round(variable.low, 3):g} to "
                f"{variable.high:g} {variable.unit}; give their unit or values in the mapping."
            )
    for found in findings:
        _refuse_unusual(found, grid, len(stays))
    if findings and not grid.plausible.total():
        fault = "No measurement falls within any stay's window; check the times in the mapping."
        # A reading or two may well lie before the window.
        if sum(found.placed for found in findings) >= _FEWEST_TO_JUDGE:
            raise UserError(fault)
        yield fault


def _refuse_unusual(found: Findings, grid: HourlyGrid, stays: int) -> None:
    for number in np.flatnonzero(found.unusual > 0).tolist():
        item = found.table.items[number]
        # The readings of a few very ill patients may all be unusual.
        if item.channel in WITHIN_ANY_STAY or stays >= _STAYS_TO_JUDGE_A_UNIT:
            variable = grid.variables[grid.positions[item.channel]]
            raise UserError(
                f"Most readings of {item.name!r} in {found.table.file.path} are unlike "
                f"{item.channel} in {variable.unit}. Give their unit in the mapping, as one of "
                f"{', '.join(conversions(variable))}."
            )
