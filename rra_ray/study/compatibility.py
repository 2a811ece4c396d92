"""Whether a study's models can read another dataset, and what a reader should know if they do."""

from collections.abc import Iterable

import pyarrow as pa

from rra_ray.config.inputs import InputSettings
from rra_ray.data.dataset import Dataset
from rra_ray.data.features import select_columns
from rra_ray.data.manifest import Manifest
from rra_ray.data.schema import Channel, StaticFeature
from rra_ray.errors import UserError


def check_compatible(own: Manifest, other: Dataset, inputs: Iterable[InputSettings]) -> list[str]:
    """Refuses what would make the risks meaningless, and returns caveats for the rest."""
    theirs = other.manifest
    read = [select_columns(own.columns, one) for one in inputs]
    channels = list(dict.fromkeys(channel for columns in read for channel in columns.channels))
    static = list(dict.fromkeys(feature for columns in read for feature in columns.static))
    faults = _channel_faults(channels, theirs) + _static_faults(static, theirs)
    if channels and theirs.hours != own.hours:
        faults.append(f"it has {theirs.hours} hours a stay, not {own.hours} (see --hours)")
    if any(columns.codes for columns in read) and not set(own.codes) & set(theirs.codes):
        faults.append("it has none of the diagnosis codes that the model reads")
    if faults:
        raise UserError(
            f"The study's model cannot read {other.path}: {'; '.join(faults)}. Prepare it like "
            "the study's dataset, or search again with inputs that both have."
        )
    caveats = _static_caveats(static, theirs)
    empty = {name for name, coverage in theirs.coverage.items() if not coverage.stays}
    if unmeasured := [channel.name for channel in channels if channel.name in empty]:
        caveats.append(f"Never measured there, so taken as normal: {', '.join(unmeasured)}.")
    if channels and _window(theirs) != _window(own):
        caveats.append(
            f"The window differs: the model learned from a stay's {_window(own)} hours, "
            f"and these are the {_window(theirs)}."
        )
    if theirs.label != own.label:
        caveats.append(
            f"The label differs: the model predicts {own.label}, and this dataset records "
            f"{theirs.label}."
        )
    if theirs.simulated != own.simulated:
        made_up = "These stays are" if theirs.simulated else "The model's training stays were"
        caveats.append(f"{made_up} SIMULATED.")
    return caveats


def with_static_columns(stays: pa.Table, own: Manifest) -> pa.Table:
    """A static feature that the stays lack is unknown for each."""
    for feature in own.static:
        if feature.name not in stays.column_names:
            stays = stays.append_column(feature.name, pa.nulls(len(stays)))
    return stays


def _window(manifest: Manifest) -> str:
    default = "first" if manifest.source == "physionet2012" else "last"
    return str(manifest.recipe.get("cohort", {}).get("window", default))


def _channel_faults(channels: list[Channel], theirs: Manifest) -> list[str]:
    found = {channel.name: channel for channel in theirs.channels}
    missing = [channel.name for channel in channels if channel.name not in found]
    faults = [f"it lacks the channels {', '.join(missing)}"] if missing else []
    for channel in channels:
        twin = found.get(channel.name, channel)
        if twin.unit != channel.unit:
            faults.append(f"its {twin.name} is in {twin.unit!r}, not {channel.unit!r}")
        elif channel.levels and not (twin.levels and set(twin.levels) <= set(channel.levels)):
            faults.append(f"its {twin.name} takes other values than {list(channel.levels)}")
    return faults


def _static_faults(static: list[StaticFeature], theirs: Manifest) -> list[str]:
    is_text = {f.name: bool(f.categories) for f in theirs.static}
    is_text |= dict.fromkeys(theirs.subgroups, True)
    return [
        f"its {feature.name} is not {'text' if feature.categories else 'a number'}"
        for feature in static
        if is_text.get(feature.name, bool(feature.categories)) != bool(feature.categories)
    ]


def _static_caveats(static: list[StaticFeature], theirs: Manifest) -> list[str]:
    found = {feature.name: feature for feature in theirs.static}
    caveats = []
    for feature in static:
        if feature.name not in (*found, *theirs.subgroups):
            caveats.append(f"This dataset has no {feature.name}; it is unknown for every stay.")
        elif set(found.get(feature.name, feature).categories) - set(feature.categories):
            caveats.append(f"Some values of {feature.name} are new to the model: taken as unknown.")
    return caveats
