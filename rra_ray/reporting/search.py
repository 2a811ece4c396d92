"""The search: learning curves, the effect of each setting, and the compute spent."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np

from rra_ray.config.objective import Objective
from rra_ray.config.words import capitalised, setting_words, settings_words, told_apart, value_words
from rra_ray.reporting import search_charts as charts
from rra_ray.reporting.blocks import Block, Chart, Row, Table
from rra_ray.reporting.material import Material
from rra_ray.reporting.search_charts import Effect
from rra_ray.study.run import Run, group_trials
from rra_ray.study.study import Study

_MAX_PANELS = 20


def search_blocks(material: Material) -> Iterator[Block]:
    study, objective = material.study, material.study.space.objective
    firsts = [trial.first for trial in group_trials(study.runs.values()).values()]
    runs = [run for run in firsts if run.outer_fold is None and run.epochs]
    runs = [run for run in runs if run.status not in ("failed", "stopped")]
    yield _chosen(material)
    names = study.space.display_names
    curves = {names[v]: [r for r in runs if r.variant == v] for v in material.validation.runs}
    curves = {name: own for name, own in curves.items() if any(len(r.epochs) > 1 for r in own)}
    if curves:
        best = {own[0].trial for own in material.validation.runs.values()}
        draw = partial(
            charts.learning_curves, dict(list(curves.items())[:_MAX_PANELS]), best, objective
        )
        note = (
            f"Each line is a trial's mean over folds of the best validation {objective.words} so "
            "far. The bold one was chosen, and a cross marks a trial that was stopped early."
        )
        yield Chart("learning-curves", "Learning curves", draw, note)
    if effects := setting_effects(study, runs):
        note = (
            f"Validation {objective.words} less the variant's mean, at the last epoch that all the "
            "setting's trials reached. An early epoch favours fast learners, and other settings "
            "vary too."
        )
        title = "The effect of each setting"
        yield Chart(
            "settings", title, partial(charts.effects, effects[:_MAX_PANELS], objective), note
        )
        yield Table(
            "settings", title, [row for e in effects for row in _effect_rows(e, objective)], note
        )
    yield _compute(study)


def setting_effects(study: Study, runs: list[Run]) -> list[Effect]:
    """Classical models take one step, so they would hold every network to its first epoch."""
    searching: defaultdict[tuple[str, bool], list[Run]] = defaultdict(list)
    for run in runs:
        for key in run.searched:
            searching[key, run.classical].append(run)
    effects = []
    for (key, _), own in sorted(searching.items()):
        epoch = min(len(run.epochs) for run in own)
        scores = study.space.objective.sign * np.array([run.epochs[epoch - 1].score for run in own])
        variants = np.array([run.variant for run in own])
        centred = scores - [scores[variants == variant].mean() for variant in variants]
        ranges = [study.space.searched_in(variant)[key] for variant in set(variants)]
        values = [run.searched[key] for run in own]
        if len(set(map(str, values))) > 1:
            choice = any(one.choice for one in ranges)
            scale = "log" if all(one.loguniform for one in ranges) else "linear"
            values = _shown(key, values)
            setting = capitalised(setting_words(key))
            effects.append(Effect(setting, epoch, values, centred, None if choice else scale))
    return effects


def _shown(key: str, values: list[Any]) -> list[Any]:
    """Numbers stay numbers, which a chart puts in order."""
    if all(type(value) in (int, float) for value in values):
        return values
    words = {str(value): value_words(key, value) for value in values}
    shown = told_apart(words, words.__getitem__)
    return [shown[str(value)] for value in values]


def _effect_rows(effect: Effect, objective: Objective) -> Iterator[Row]:
    if effect.scale is None:
        groups = effect.choices
    else:
        distinct = np.unique(effect.values)
        groups = {
            " to ".join(dict.fromkeys([f"{part[0]:g}", f"{part[-1]:g}"])): effect.effects[
                np.isin(effect.values, part)
            ]
            for part in np.array_split(distinct, min(3, len(distinct)))
        }
    for value, effects in groups.items():
        row: Row = {"Setting": effect.setting, "Value": value, "Epoch": effect.epoch}
        yield row | {
            "Trials": len(effects),
            f"{objective.heading} against the mean": fmean(effects),
        }


def _chosen(material: Material) -> Table:
    rows: list[Row] = [
        {
            "Variant": material.validation.names[variant],
            "Trial": run.index,
            "Searched settings": settings_words(run.searched),
            "Best epochs": ", ".join(map(str, run.epochs[-1].best_epochs)),
            "Parameters": run.epochs[-1].parameters,
        }
        for variant, (run, *_) in material.validation.runs.items()
    ]
    by = material.study.space.objective.words
    note = (
        f"Chosen among finished trials by validation {by}; one that was stopped early is never "
        "compared. A variant's trials are numbered from 0, and each fold has its own best epoch."
    )
    return Table("best-trials", "Each variant's best trial", rows, note)


def _compute(study: Study) -> Table:
    trials = list(group_trials(study.runs.values()).values())
    names = study.space.display_names
    groups = [(names[v], [t for t in trials if t.first.variant == v]) for v in names]
    rows: list[Row] = []
    for name, own in [*groups, ("all variants", trials)] if len(groups) > 1 else groups:
        counts = Counter(trial.status for trial in own)
        epochs = [epoch for trial in own for run in trial.runs for epoch in run.epochs]
        row: Row = {"Variant": name, "Finished": counts["finished"], "Pruned": counts["pruned"]}
        seconds = round(sum(epoch.seconds for epoch in epochs))
        if any(trial.status == "stopped" for trial in trials):
            row["Out of time"] = counts["stopped"]
        rows.append(row | {"Failed": counts["failed"], "Epochs": len(epochs), "Seconds": seconds})
    note = (
        "Trials of outer folds and repeats with further seeds are included. An epoch covers all "
        "folds. Seconds are summed over trials, which may have run side by side."
    )
    return Table("compute", "Compute spent", rows, note)
