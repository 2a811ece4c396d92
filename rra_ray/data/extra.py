"""Joining the columns of `--extra` to the stays of any source."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from rra_ray.config.frame import Frame
from rra_ray.data.channels import RESERVED_CHANNELS
from rra_ray.data.database import one_row_each
from rra_ray.data.draft import RESERVED_COLUMNS, Draft, Part
from rra_ray.data.own_columns import dataset_name, read_own_columns
from rra_ray.data.tables.file import TableFile
from rra_ray.data.tables.header import column_key
from rra_ray.data.tables.ids import Ids
from rra_ray.errors import UserError


class Extra:
    """Read before the source is, so that a fault in this small file costs no long scan."""

    def __init__(self, path: Path | Frame, covariates: Sequence[str]) -> None:
        self._path = path
        header = TableFile(path, ["stay_id", *covariates]).header
        names = [
            name.strip(' "') for name in header.names if column_key(name) not in ("stayid", "")
        ]
        chosen = set(map(column_key, covariates))
        covariates = [name for name in names if column_key(name) in chosen]
        subgroups = [name for name in names if name not in covariates]
        if not names:
            raise UserError(f"{path} has no column beside stay_id.")
        self._rows = rows = TableFile(path, ["stay_id", *names]).read()
        taken = {*RESERVED_COLUMNS, *RESERVED_CHANNELS}
        frame, self._static = read_own_columns(rows, covariates, subgroups, taken)
        frame["stay_id"] = rows.ids("stay_id")
        self._frame = one_row_each(frame, "stay_id", rows, "stay_id").set_index("stay_id")
        self._subgroups = tuple(map(dataset_name, subgroups))
        self.columns = dict.fromkeys(self._subgroups) | {own.name: own for own in self._static}

    def join(self, draft: Draft) -> Draft:
        names = {*draft.subgroups, *(feature.name for feature in draft.static)}
        channels = tuple(c for c in draft.channels if c.name not in self._frame.columns)
        names |= set() if channels else {channel.name for channel in draft.channels}
        for name in sorted(names & set(self._frame.columns)):
            raise UserError(f"{self._path}: the dataset already has a column {name}; rename it.")
        notes = [*draft.notes, *self._rows.reading.notes]
        notes += [
            f"The column {channel.name} of {self._path.name} replaces the channel of that name."
            for channel in draft.channels
            if channel not in channels
        ]
        return replace(
            draft,
            channels=channels,
            static=draft.static + self._static,
            subgroups=draft.subgroups + self._subgroups,
            recipe=draft.recipe | {"extra": list(self._frame.columns)},
            parts=self._joined(draft, notes),
            notes=notes,
        )

    def _joined(self, draft: Draft, notes: list[str]) -> Iterator[Part]:
        matched = 0
        kept = [channel.name not in self._frame.columns for channel in draft.channels]
        for part in draft.parts:
            Ids(part.stays["stay_id"]).find(self._rows, "stay_id")
            matched += part.stays["stay_id"].isin(self._frame.index).sum()
            # A source's working columns never reach the dataset, so these may replace them.
            stays = part.stays.drop(columns=self._frame.columns, errors="ignore")
            grid_CNT = part.grid_CNT if all(kept) else part.grid_CNT[kept]
            yield Part(stays.join(self._frame, on="stay_id"), grid_CNT)
        if not matched:
            raise UserError(f"No stay_id in {self._path} is that of a stay in the cohort.")
        if lacking := draft.flow[-1].stays - matched:
            notes.append(f"Stays without a row in {self._path.name}: {lacking:,}.")
