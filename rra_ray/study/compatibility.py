"""Whether a study's models can read another dataset, and what a reader should know if they do."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rra_ray.config.train import InputSettings
from rra_ray.data.arrays.stays import ArrayStays
from rra_ray.data.dataset import Dataset
from rra_ray.data.features import select_columns
from rra_ray.data.manifest import Manifest
from rra_ray.data.schema import Channel, StaticFeature
from rra_ray.data.sources.registry import source_named
from rra_ray.data.tables.cells import CellError
from rra_ray.data.tables.numbers import NumberParser
from rra_ray.data.tables.rows import fold
from rra_ray.errors import UserError

LABEL_DIFFERS = "The label differs"


def check_compatible(own: Manifest, other: Dataset, inputs: Iterable[InputSettings]) -> list[str]:
    """Refuses what would make the risks meaningless, and returns caveats for the rest."""
    theirs = other.manifest
    channels, static, reads_codes = read_by(own, inputs)
    present = {*theirs.subgroups, *(feature.name for feature in theirs.static)}
    columns = other.read(columns=[feature.name for feature in static if feature.name in present])
    faults, caveats = _review_static(static, columns)
    # Arrays do not say how their hours were made.
    binned = "given" not in map(window, (own, theirs))
    faults += _series_faults(channels, own.hours, theirs.channels, theirs.hours, binned=binned)
    if reads_codes and not set(own.codes) & set(theirs.codes):
        faults.append("it has none of the diagnosis codes that the model reads")
    if faults:
        raise UserError(
            f"The study's model cannot read {other.path}: {'; '.join(faults)}. Prepare it like "
            "the study's dataset (see --channels and --hours), or search again with inputs that "
            "both have."
        )
    empty = {name for name, coverage in theirs.coverage.items() if not coverage.stays}
    if unmeasured := [channel.name for channel in channels if channel.name in empty]:
        caveats.append(f"Never measured there, so taken as normal: {', '.join(unmeasured)}.")
    if channels and window(theirs) != window(own) and "given" in map(window, (own, theirs)):
        caveats.append("Arrays do not say which hours of a stay they cover; check that they agree.")
    elif channels and window(theirs) != window(own):
        caveats.append(
            f"The window differs: the model learned from a stay's {window(own)} hours, "
            f"and these are the {window(theirs)}."
        )
    if theirs.label != own.label:
        caveats.append(
            f"{LABEL_DIFFERS}: the model predicts {own.label}, and this dataset records "
            f"{theirs.label}."
        )
    if theirs.simulated != own.simulated:
        made_up = "These stays are" if theirs.simulated else "The model's training stays were"
        caveats.append(f"{made_up} SIMULATED.")
    return caveats


class ArrayCheck:
    """The like of `check_compatible` for stays in memory, which may be a single one."""

    def __init__(self, own: Manifest, inputs: Iterable[InputSettings]) -> None:
        self._hours = own.hours
        self._channels, self._static, self._reads_codes = read_by(own, inputs)

    def __call__(self, given: ArrayStays, stays: pa.Table) -> list[str]:
        columns = stays.select([*given.static, *given.subgroups])
        blank = {name for name in columns.column_names if columns[name].null_count == len(stays)}
        faults, caveats = _review_static([f for f in self._static if f.name not in blank], columns)
        if self._static and not {own.name for own in self._static} & set(columns.column_names):
            faults.append(f"static lacks {', '.join(own.name for own in self._static)}")
        twins = [_as_given(own, given, stays) for own in self._channels if own.name in given.units]
        hours = given.series_NTC.shape[1]
        faults += _series_faults(self._channels, self._hours, twins, hours, binned=False)
        if self._reads_codes and "codes" not in stays.column_names:
            faults.append("codes is missing")
        if faults:
            raise UserError(f"The study's model cannot read this input: {'; '.join(faults)}.")
        return caveats


def with_static_columns(stays: pa.Table, own: Manifest) -> pa.Table:
    """Each static feature in the type and spelling of `own`; unknown if the stays lack it."""
    for feature in own.static:
        if feature.name in stays.column_names and pa.types.is_list(stays[feature.name].type):
            stays = stays.drop_columns(feature.name)  # A channel of that name is something else.
        if feature.name not in stays.column_names:
            stays = stays.append_column(feature.name, pa.nulls(len(stays)))
        else:
            place = stays.column_names.index(feature.name)
            stays = stays.set_column(place, feature.name, _as_trained(stays[place], feature))
    return stays


def window(manifest: Manifest) -> str:
    default = source_named(manifest.source).window
    return str(manifest.recipe.get("cohort", {}).get("window", default))


def read_by(
    own: Manifest, inputs: Iterable[InputSettings]
) -> tuple[list[Channel], list[StaticFeature], bool]:
    """What any of the models reads: channels, static features, and whether codes."""
    read = [select_columns(own.columns, one) for one in inputs]
    channels = list(dict.fromkeys(channel for columns in read for channel in columns.channels))
    static = list(dict.fromkeys(feature for columns in read for feature in columns.static))
    return channels, static, any(columns.codes for columns in read)


def _as_given(channel: Channel, given: ArrayStays, stays: pa.Table) -> Channel:
    """What the arrays do not tell is taken to agree."""
    levels = channel.levels
    if levels:
        values = np.asarray(pc.list_flatten(stays[channel.name]))
        levels += tuple(values[~np.isnan(values) & ~np.isin(values, np.array(levels, "f"))][:1])
    unit = given.units[channel.name] or channel.unit
    return channel.model_copy(update={"unit": unit, "levels": levels})


def _series_faults(
    channels: list[Channel],
    hours: int,
    theirs: Sequence[Channel],
    their_hours: int,
    *,
    binned: bool,
) -> list[str]:
    found = {channel.name: channel for channel in theirs}
    missing = [channel.name for channel in channels if channel.name not in found]
    faults = [f"it lacks the channels {', '.join(missing)}"] if missing else []
    for channel in channels:
        twin = found.get(channel.name, channel)
        if twin.unit != channel.unit:
            faults.append(f"its {twin.name} is in {twin.unit!r}, not {channel.unit!r}")
        elif channel.levels and not (twin.levels and set(twin.levels) <= set(channel.levels)):
            faults.append(f"its {twin.name} takes other values than {list(channel.levels)}")
        elif binned and twin.summed and not channel.summed:
            faults.append(
                f"its {twin.name} is each hour's sum, and the model learned the mean (which a "
                f"mapping gives if it declares {twin.name} under new_channels)"
            )
        elif binned and channel.summed and not twin.summed:
            faults.append(f"its {twin.name} is each hour's mean, and the model learned the sum")
    if channels and theirs and their_hours != hours:
        faults.append(f"it has {their_hours} hours a stay, not {hours}")
    return faults


def _review_static(static: list[StaticFeature], columns: pa.Table) -> tuple[list[str], list[str]]:
    """Faults and caveats."""
    present = set(columns.column_names)
    faults = []
    caveats = []
    if absent := [feature.name for feature in static if feature.name not in present]:
        subject = "they are" if absent[1:] else "it is"
        caveats += [f"This dataset has no {', '.join(absent)}; {subject} unknown for every stay."]
    for feature in (feature for feature in static if feature.name in present):
        values = columns[feature.name].drop_null().unique()
        if not len(values):
            caveats.append(f"This dataset's {feature.name} is blank; it is unknown for every stay.")
        elif not feature.categories:
            for text in values.filter(np.isinf(_numbers(values)))[:1].to_pylist():
                faults.append(f"its {feature.name} holds {text!r}, where the model takes a number")
        else:
            matches = _matching_categories(values, feature.categories)
            for rivals in [match for match in matches if len(match) > 1][:1]:
                faults.append(
                    f"its {feature.name} could be {' or '.join(map(repr, rivals))} (to keep it as "
                    "written, give it as a subgroup)"
                )
            if not any(matches) and pa.types.is_floating(values.type):
                faults.append(f"its {feature.name} is a number, and none of the model's categories")
            elif not all(matches):
                caveats.append(
                    f"Some values of {feature.name} are new to the model: taken as unknown."
                )
    return faults, caveats


def _as_trained(column: pa.ChunkedArray, feature: StaticFeature) -> pa.ChunkedArray:
    if not (feature.categories or pa.types.is_string(column.type)):
        return column
    values = column.drop_null().unique()
    if feature.categories:
        matches = _matching_categories(values, feature.categories)
        trained = pa.array([match[0] if match else None for match in matches], pa.string())
    else:
        trained = pa.array(_numbers(values), from_pandas=True)
    return trained.take(pc.index_in(column, values))


def _matching_categories(values: pa.Array, categories: Sequence[str]) -> list[list[str]]:
    """For each value, the categories spelt like it, or failing that, those of the same number."""
    if set(spelt := values.to_pylist()) <= set(categories):
        return [[value] for value in spelt]
    known = pa.array(categories)
    names, keys, numbers = np.array(categories), np.array(fold(known)), _numbers(known)
    texts = fold(values).to_pylist() if pa.types.is_string(values.type) else [None] * len(values)
    return [
        names[keys == text].tolist() or names[np.isfinite(numbers) & (numbers == number)].tolist()
        for text, number in zip(texts, _numbers(values), strict=True)
    ]


def _numbers(values: pa.Array) -> NDArray[np.float32]:
    """At a dataset's precision; infinite for a text."""
    if not pa.types.is_string(values.type):
        return np.array(values, np.float32)
    try:
        return NumberParser(None)(values).astype(np.float32)
    except CellError:
        return np.full(len(values), np.inf, np.float32)
