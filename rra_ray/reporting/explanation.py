"""What `explain` found."""

import re
from collections.abc import Iterator, Mapping
from functools import partial

from rra_ray.analysis.explain.record import Explanation, Oscillation, Reliance
from rra_ray.config.words import capitalised, readable, told_apart
from rra_ray.reporting import explanation_charts as charts
from rra_ray.reporting.blocks import Block, Chart, Gap, PValue, Row, Table, Text
from rra_ray.stats.small_cells import MIN_CELL

_MAX_CDF_PANELS = 12


def in_words(explanation: Explanation, variants: Mapping[str, str]) -> Explanation:
    """With the names that a reader sees, given those of the `variants`."""
    oscillation = explanation.oscillation
    series = oscillation.channels if oscillation else []
    inputs = [name for model in explanation.models for name in model.permutation]
    named = told_apart([*inputs, *(own.channel for own in series)])
    words = {name: capitalised(own) for name, own in named.items()}
    either = "|".join(map(re.escape, sorted(variants, key=len, reverse=True)))

    def group_words(group: str) -> str:
        return re.sub(rf"(?<= )({either})(?![^ ,])", lambda found: variants[found[0]], group)

    if oscillation:
        series = [own.model_copy(update={"channel": words[own.channel]}) for own in series]
        oscillation = Oscillation(
            counts={group_words(name): count for name, count in oscillation.counts.items()},
            groups=(group_words(oscillation.groups[0]), group_words(oscillation.groups[1])),
            channels=series,
        )
    models = [
        Reliance(
            variant=variants.get(model.variant) or readable(model.variant),
            stays=model.stays,
            permutation={words[name]: loss for name, loss in model.permutation.items()},
            ablation={words[name]: share for name, share in model.ablation.items()},
            attention=model.attention
            and model.attention.model_copy(
                update={"channels": [words[name] for name in model.attention.channels]}
            ),
        )
        for model in explanation.models
    ]
    return explanation.model_copy(update={"models": models, "oscillation": oscillation})


def explanation_blocks(explanation: Explanation | None) -> Iterator[Block]:
    if explanation is None:
        return
    yield Text(
        "Each fold's model is examined on development stays that it was not trained on. This shows "
        "what a model uses, not what causes the outcome, and related inputs share their credit."
    )
    for number, model in enumerate(explanation.models, start=1):
        yield from _reliance(model, f"-{number}" * (number > 1))
    yield from oscillation_blocks(explanation.oscillation)


def reliance_table(model: Reliance, suffix: str = "") -> Table:
    attention = model.attention
    weights = dict(zip(attention.channels, attention.overall[1:], strict=True)) if attention else {}
    rows: list[Row] = []
    for name, loss in model.permutation.items():
        row: Row = {"Input": name, "AUC lost when permuted": Gap(*loss)}
        rows.append(row)
        if name in model.ablation:
            row["Predictions changed when normal"] = model.ablation[name]
        if name in weights:
            row["Attention"] = weights[name]
    note = f"On {model.stays:,} stays, with 95% intervals that are not corrected for their number."
    return Table(f"importance{suffix}", f"What {model.variant} relies on", rows, note)


def oscillation_blocks(oscillation: Oscillation | None) -> Iterator[Block]:
    if oscillation is None:
        return
    counts: list[Row] = [{"Group": name, "Stays": n} for name, n in oscillation.counts.items()]
    note = f"Out of fold, at each fold's threshold. Groups of fewer than {MIN_CELL} are pooled."
    yield Table("oscillation-counts", "Positive stays by who flags them", counts, note)
    first, second = oscillation.groups
    if not oscillation.channels:
        yield Text(
            f'Too few positive stays to compare the oscillation of "{first}" and "{second}".'
        )
        return
    rows: list[Row] = [
        {
            "Channel": own.channel,
            first: own.means[0],
            second: own.means[1],
            "KS distance": own.distance,
            "p": PValue(own.p_value),
        }
        for own in oscillation.channels
    ]
    note = (
        "The mean absolute hourly change, in the channel's unit. Kolmogorov-Smirnov tests, "
        "Bonferroni-corrected for the channels, which take stays as independent."
    )
    yield Table("oscillation", "Oscillation in positive stays", rows, note)
    draw = partial(charts.distributions, oscillation.channels[:_MAX_CDF_PANELS], (first, second))
    note = f"Each point is the mean of at least {MIN_CELL} stays."
    yield Chart("oscillation", "Distribution of the mean hourly change", draw, note)


def _reliance(model: Reliance, suffix: str) -> Iterator[Block]:
    if attention := model.attention:
        note = (
            "The attention that the static features pay to each hourly variable, in positive "
            "stays. The variables' mean is "
            f"{attention.channel_mean:.4f}, and equal weights would give {attention.uniform:.4f}. "
            "Where the variables first attend to each other, a weight no longer belongs to one "
            "variable, so permutation is the better guide."
        ) + _cut(len(attention.channels), "channels that rank highest by either measure")
        title = f"Attention and permutation importance of {model.variant}"
        draw = partial(charts.attention, attention, model.permutation)
        yield Chart(f"attention{suffix}", title, draw, note)
    else:
        title = f"Permutation importance of {model.variant}"
        note = "The AUC lost when an input is taken from another stay, with 95% intervals."
        note += _cut(len(model.permutation), "inputs that lose most")
        yield Chart(f"permutation{suffix}", title, partial(charts.losses, model.permutation), note)
    if model.ablation:
        title = f"Ablation of {model.variant} by normal values"
        note = "One channel at a time takes its normal value in every hour."
        note += _cut(len(model.ablation), "channels that change most")
        yield Chart(f"ablation{suffix}", title, partial(charts.ablation, model.ablation), note)
    yield reliance_table(model, suffix)


def _cut(rows: int, which: str) -> str:
    words = f" It shows the {charts.MAX_ROWS} {which}; the table has all {rows}."
    return words * (rows > charts.MAX_ROWS)
