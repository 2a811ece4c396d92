"""What the models read, and what became of missing values."""

from collections.abc import Iterator, Sequence

from rra_ray.config.words import counted, joined, told_apart, value_words
from rra_ray.data.channels import VARIABLES
from rra_ray.data.features import select_columns
from rra_ray.data.manifest import Manifest
from rra_ray.data.schema import Channel, StaticFeature
from rra_ray.data.sources.registry import ARRAYS
from rra_ray.data.tally import MIN_STAYS_PER_CODE
from rra_ray.reporting.material import Material
from rra_ray.reporting.methods.fitted import Fitted, described, grouped
from rra_ray.study.compatibility import read_by

_STANDARDISING = ("logistic", "svm", "naive_bayes")
_TREES = ("random_forest", "lightgbm", "catboost")


def predictors(material: Material) -> Iterator[str]:
    manifest, fitted = material.study.manifest, described(material)
    channels, static, codes = read_by(manifest, (own.settings.inputs for own in fitted))
    if static:
        yield f"The static {'features were' if static[1:] else 'feature was'} {_names(static)}."
    if channels:
        were = "variables were" if channels[1:] else "variable was"
        yield f"The hourly {were} {_names(channels)}."
    if channels and manifest.source not in (ARRAYS, "simulated"):
        yield _hourly_values(manifest, channels)
    if codes:
        timing = "are" if manifest.source in ("mimic3", "mimic4") else "may be"
        yield (
            f"Diagnosis codes, which {timing} assigned after discharge, were limited to the "
            f"{len(manifest.codes):,} commonest, each in at least {MIN_STAYS_PER_CODE} development "
            "stays."
        )
    yield from grouped(fitted, lambda own: f"read {_inputs(manifest, own, channels, static)}")


def missing_values(material: Material) -> Iterator[str]:
    manifest, fitted = material.study.manifest, described(material)
    channels, static, _ = read_by(manifest, (own.settings.inputs for own in fitted))
    if channels:
        yield _coverage(manifest, channels)
        normal = "a fixed normal value"
        normal = "its median among development stays" if manifest.source == ARRAYS else normal
        if any(own.run.classical and own.settings.model.summary == "measured" for own in fitted):
            normal += f", except in {value_words('model.summary', 'measured')}"
        yield (
            "Within the hours that a model read, a gap was filled with the variable's previous "
            "value, or else with its next. A variable that was not measured in those hours took "
            f"{normal}."
        )
    if any(feature.categories for feature in static):
        yield "Categories were coded as indicators, all of them 0 where the category was unknown."
    yield from grouped(fitted, _scaling)
    if any(own.settings.model.kind not in _TREES for own in fitted):
        yield "Means and scales came from each model's own training stays."


def _names(columns: Sequence[Channel | StaticFeature]) -> str:
    return joined(list(told_apart(column.name for column in columns).values()))


def _coverage(manifest: Manifest, channels: Sequence[Channel]) -> str:
    def hours(channel: Channel) -> int:
        return manifest.coverage[channel.name].hours

    def share(channel: Channel) -> str:
        own = hours(channel) / manifest.stays / manifest.hours
        return "under 1%" if 0 < own < 0.01 else f"{own:.0%}"

    ends = dict.fromkeys([min(channels, key=hours), max(channels, key=hours)])
    shares = [f"{share(own)} for {_names([own])}" for own in ends]
    span = f"ranged from {' to '.join(shares)}" if shares[1:] else f"was {shares[0]}"
    return f"The share of the window's hours with a recorded value {span}."


def _hourly_values(manifest: Manifest, channels: Sequence[Channel]) -> str:
    added = manifest.recipe.get("cohort", {}).get("new_channels", {})
    added = added | manifest.recipe.get("mapping", {}).get("new_channels", {})

    def is_state(name: str) -> bool:
        if name in added:
            return bool(added[name].get("hourly") == "state")
        return name in VARIABLES and VARIABLES[name].hourly == "state"

    states = [own for own in channels if is_state(own.name)]
    rules = {
        "the sum": [own for own in channels if own.summed],
        "the most frequent value": [own for own in channels if own.levels and own not in states],
        "the highest level that held": states,
    }
    said = [f"{rule} for {_names(own)}" for rule, own in rules.items() if own]
    if len(channels) > sum(map(len, rules.values())):
        said.append("the mean" + " for the others" * bool(said))
    return (
        "Readings outside a plausible range were dropped, and the rest were reduced to one value "
        f"an hour: {'; '.join(said)}."
    )


def _inputs(
    manifest: Manifest, fitted: Fitted, channels: Sequence[Channel], static: Sequence[StaticFeature]
) -> str:
    inputs = fitted.settings.inputs
    columns, parts = select_columns(manifest.columns, inputs), []
    if columns.static:
        parts.append(_some("static features", columns.static, static))
    if columns.channels:
        words = _some("hourly variables", columns.channels, channels)
        if columns.hours < manifest.hours:
            end = "first" if inputs.first_hours else "last"
            words += f" in the window's {end} {counted(columns.hours, 'hour')}"
        if not inputs.chart:
            words = f"indicators of measurement, without the values, of {words}"
        parts.append(words + ", with indicators of measurement" * (inputs.chart and inputs.masks))
    return joined([*["the diagnosis codes"] * bool(columns.codes), *parts])


def _some(
    kind: str, own: Sequence[Channel | StaticFeature], every: Sequence[Channel | StaticFeature]
) -> str:
    if not (rest := [column for column in every if column not in own]):
        return f"the {kind if every[1:] else kind.removesuffix('s')}"
    return f"the {kind} other than {_names(rest)}" if len(rest) < len(own) else _names(own)


def _scaling(fitted: Fitted) -> str:
    kind = fitted.settings.model.kind
    if kind == "tandem":
        return "received numbers as linear pieces, with their means in place of an unknown one"
    if not fitted.run.classical or kind in _STANDARDISING:
        return "received standardised numbers, with the mean in place of an unknown one"
    if kind in _TREES:
        return "received unscaled numbers, with unknown ones left for the trees to handle"
    return (
        "received unknown numbers as such if the classifier accepted them, and otherwise scaled "
        "numbers with the mean in place of an unknown one"
    )
