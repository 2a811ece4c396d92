"""The folds, the search, the choice among its trials, and the final model."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from rra_ray.config.distribution import Distribution
from rra_ray.config.words import counted, joined, setting_words, settings_words, value_words
from rra_ray.reporting.material import Material
from rra_ray.reporting.methods.fitted import best_trials, selected
from rra_ray.study import stack
from rra_ray.study.budget import ending_words, unequal_words
from rra_ray.study.run import Run, group_trials

_SEARCHES = {
    "random": "random search",
    "grid": "grid search",
    "tpe": "a tree-structured Parzen estimator",
}
_ENDINGS = {
    "finished": "finished",
    "pruned": "stopped early",
    "stopped": "cut off by the time budget",
    "failed": "failed",
    "running": "still under way",
}


def folds(material: Material) -> Iterator[str]:
    space = material.study.space
    group = "by patient"
    if material.study.manifest.split_kind == "hospital":
        group = "by hospital, and so by patient"
    yield (
        f"The development stays were divided into {space.folds} folds for cross-validation, "
        f"stratified by outcome and grouped {group}. Every model was fitted on the same folds."
    )


def search(material: Material) -> Iterator[str]:
    space = material.study.space
    searches: defaultdict[str, list[str]] = defaultdict(list)
    for variant, name in space.display_names.items():
        own = space.searched_in(variant).items()
        searches[joined([f"{setting_words(k)} ({_range(k, v)})" for k, v in own])].append(name)
    if not any(searches):
        yield "No setting was searched."
    else:
        yield f"Settings were tuned by {_SEARCHES[space.method]}."
        for said, names in searches.items():
            if len(searches) == 1:
                yield f"We varied {said}{' in every variant' * (len(names) > 1)}."
            elif said:
                yield f"For {joined(names)}, we varied {said}."
        if fixed := searches.get(""):
            yield f"The settings of {joined(fixed)} were fixed."
        if any(map(space.listed_in, space.variants)):
            yield "The first trials had settings from those ranges that were listed in advance."
        yield _trials(material)
    if any(searches) and space.asha and any(map(_is_network, material.study.runs.values())):
        yield (
            "Within each variant, asynchronous successive halving could stop a network's trial "
            f"from epoch {space.asha.grace_epochs} on, with a reduction factor of "
            f"{space.asha.reduction_factor}."
        )
    if space.budget_minutes:
        limit = f"The study had a time budget of {counted(space.budget_minutes, 'minute')}."
        yield ending_words(material.study) or limit
        yield unequal_words(material.study)
    if (seeds := len(next(iter(material.validation.runs.values())))) > 1:
        yield f"Each model that is compared was fitted with {seeds} random seeds."
    if space.outer_folds:
        yield from _nesting(material)


def _nesting(material: Material) -> Iterator[str]:
    space, whole = material.study.space, material.outer.runs if material.outer else {}
    if whole:
        yield (
            f"For nested cross-validation, the whole procedure was repeated {space.outer_folds} "
            "times, each time without one outer fold of the development stays, on which its "
            "models were then scored."
        )
    if lacking := [name for variant, name in space.display_names.items() if variant not in whole]:
        yield (
            f"There is no nested cross-validation of {joined(lacking)}, for want of a finished "
            "trial in every outer fold."
        )


def selection(material: Material) -> Iterator[str]:
    space, validation = material.study.space, material.validation
    best = f"the {'highest' if space.objective.sign > 0 else 'lowest'} mean validation"
    best += f" {space.objective.words}"
    searched = any(map(space.searched_in, space.variants))
    if searched and len(space.variants) == 1:
        yield f"We selected the finished trial with {best}."
    elif searched:
        yield f"Each variant was represented by its finished trial with {best}."
    if len(validation.runs) > 1:
        yield f"The variant with {best} was {validation.names[validation.winner]}."


def final_model(material: Material) -> Iterator[str]:
    if not (card := material.card):
        yield "No final model has been fitted yet."
        return
    yield f"The final model was {final_model_words(material)}."
    best = [own.run for own in best_trials(material)]
    if others := [own for own in selected(material) if own.run not in best]:
        said = joined([f"{own.name} ({settings_words(own.run.searched)})" for own in others])
        yield f"Of the trials that did not lead their variant, it drew on {said}."
    if card.refit and any(not own.run.classical for own in selected(material)):
        yield (
            "Networks were retrained for the median of their folds' best epochs, at the learning "
            "rates of those epochs."
        )
    if card.fold_weights:
        pool = f"{len(card.weighed):,} finished trials"
        if len(card.weighed) > stack.MAX_WEIGHED:
            pool = f"the best {stack.MAX_WEIGHED} of {pool}, taken from each variant in turn,"
        yield (
            f"It was chosen from {pool} by bagged greedy ensemble "
            "selection with replacement, on the log loss of their calibrated out-of-fold log-odds. "
            "For its results on development stays, the selection was repeated without each fold."
        )
    elif card.stacked or card.left_out:
        yield (
            "Weights for each variant's best trial were fitted to the out-of-fold log-odds"
            + f", which left out {counted(len(card.left_out), 'trial')}" * bool(card.left_out)
            + "."
        )
    if card.caveats:
        yield (
            f"Its calibration and its threshold of {card.threshold:.3f} were fitted to the pooled "
            "out-of-fold risks."
        )
        return
    rule = card.settings.train.threshold
    how = (
        f"at the thresholds that maximised their {value_words('train.threshold', rule)}"
        if isinstance(rule, str)
        else f"at an uncalibrated risk of {rule:g}"
    )
    whose = f" of {selected(material)[0].name}" * bool(card.stacked)
    yield (
        "Each fold's model was calibrated by logistic regression on its validation stays. The "
        "final model was calibrated likewise on those out-of-fold log-odds, adjusted for how it "
        "differed from the fold models on development stays. It gives a risk between 0 and 1, and "
        f"flags a stay from a risk of {card.threshold:.3f}. That threshold was set to flag the "
        f"share of stays that the fold models{whose} flagged {how}."
    )


def final_model_words(material: Material) -> str:
    card, members = material.card, selected(material)
    assert card
    if not card.stacked:
        only = len(material.study.space.variants) == 1
        return f"{'the selected model' if only else members[0].name}, {card.origin}"
    shares = [f"{own.name} ({m.weight:.0%})" for own, m in zip(members, card.members, strict=True)]
    return f"a weighted mean of the standardised log-odds of {joined(shares)}, each {card.origin}"


def _trials(material: Material) -> str:
    trials = group_trials(material.study.runs.values()).values()
    counts = Counter[str](trial.status for trial in trials if trial.first.outer_fold is None)
    ended = joined([f"{counts[own]:,} {words}" for own, words in _ENDINGS.items() if counts[own]])
    ended = "all finished" if list(counts) == ["finished"] else ended
    return (
        f"A trial fitted one choice of settings on all folds; there were {counts.total():,} "
        f"({ended})."
    )


def _is_network(run: Run) -> bool:
    return bool(run.epochs) and not run.classical


def _range(key: str, values: Distribution) -> str:
    if values.choice:
        choices = [value_words(key, value) for value in values.choice]
        lists = any(isinstance(value, list | tuple | dict) for value in values.choice)
        return "; or ".join(choices) if lists else joined(choices, "or")
    low, high = values.extremes
    scale = ", log-uniform" if values.loguniform else ", integers" if values.integer else ""
    return f"{low:g} to {high:g}{scale}"
