"""Which models were compared, and how they were trained."""

from collections.abc import Iterator
from operator import attrgetter
from typing import Any

from rra_ray.config.kinds import KINDS, known_kind
from rra_ray.config.model import ModelSettings
from rra_ray.config.relevance import idle_settings
from rra_ray.config.train import TrainSettings
from rra_ray.config.words import (
    capitalised,
    counted,
    joined,
    readable,
    settings_words,
    value_meaning,
    value_words,
)
from rra_ray.reporting.material import Material
from rra_ray.reporting.methods.fitted import Fitted, best_trials, described, grouped


def variants(material: Material) -> Iterator[str]:
    """What all the models of a kind share is said once, and then what sets each apart."""
    fitted, names = best_trials(material), material.study.space.display_names
    if len(names) > 1:
        yield f"We compared {len(names)} variants: {joined(list(names.values()))}."
    if failed := [name for name in names.values() if name not in {own.name for own in fitted}]:
        yield f"No trial finished for {joined(failed)}."
    shapes = {own.name: _shape(material, own) for own in fitted}
    for kind in dict.fromkeys(own.settings.model.kind for own in fitted):
        alike = {own.name: shapes[own.name] for own in fitted if own.settings.model.kind == kind}
        first, *others = alike.values()
        shared = {k: v for k, v in first.items() if all(own.get(k) == v for own in others)}
        words = value_words("model.kind", kind) if kind in KINDS else f"the class {_class(kind)}"
        details = f" ({settings_words(shared)})" * bool(shared)
        if len(names) == 1:
            yield f"The model was {words}{details}."
        elif list(alike) == [words]:
            if shared:
                yield f"The settings of {words} were: {settings_words(shared)}."
        else:
            subject = f"variant{'s' * bool(others)} {joined(list(alike))}"
            subject = "variants all" if len(alike) == len(names) else subject
            yield f"The {subject} used {words}{details}."
        apart = {name: {k: own[k] for k in own if k not in shared} for name, own in alike.items()}
        if said := [f"{name} ({settings_words(own)})" for name, own in apart.items() if own]:
            yield f"They differed as follows: {joined(said)}."
    if any(key.startswith("model.") for own in fitted for key in own.run.searched):
        yield "Where a setting was searched, this is its value in the variant's best trial."
    if any(own.run.classical for own in fitted) and material.study.manifest.channels:
        save = "" if all(own.run.classical for own in fitted) else ", except for neural networks"
        yield f"Each hourly variable was reduced to summaries{save}."
    meanings = [value_meaning("model.kind", own.settings.model.kind) for own in fitted]
    meanings += [value_meaning(*item) for shape in shapes.values() for item in shape.items()]
    yield from (f"{capitalised(meaning)}." for meaning in dict.fromkeys(meanings) if meaning)


def training(material: Material) -> Iterator[str]:
    fitted, objective = described(material), material.study.space.objective
    if networks := [own for own in fitted if not own.run.classical]:
        train = networks[0].settings.train
        yield (
            f"Each network was trained for at most {counted(train.max_epochs, 'epoch')}, and kept "
            f"the weights of the epoch with the best validation {objective.words}."
        )
        yield from grouped(
            fitted, lambda own: _recipe(own.settings.train) * (not own.run.classical)
        )
    yield from grouped(fitted, _fraction)


def imbalance(material: Material) -> Iterator[str]:
    def measures(own: Fitted) -> str:
        train, done = own.settings.train, []
        if train.class_weight == "balanced":
            done.append("weights that balanced the classes")
        elif train.class_weight != 1:
            done.append(f"a weight of {train.class_weight:g} on positive stays")
        if train.undersample:
            drawn = counted(train.undersample, "negative stay")
            done.append(f"a random draw of {drawn} for each positive one")
        return f"used {joined(done)}" if done else "learned without class weights or resampling"

    yield from grouped(described(material), measures)


def _shape(material: Material, fitted: Fitted) -> dict[str, Any]:
    """The model's settings that have an effect."""
    settings, model = fitted.settings, fitted.settings.model
    if not material.study.manifest.channels:
        inputs = settings.inputs.model_copy(update={"chart": False, "masks": False})
        settings = settings.model_copy(update={"inputs": inputs})
    values = dict(model) | {"summary": model.summaries}
    if model.kind == "catboost":
        values["leaves"] = 2**model.symmetric_depth
    if model.kind not in KINDS:
        # A user's class may read any setting, so only those that were chosen are told.
        defaults = ModelSettings()
        values = {key: own for key, own in model if own != getattr(defaults, key)}
        values |= {"summary": model.summaries} if fitted.run.classical else {}
    idle = idle_settings(lambda key: (attrgetter(key)(settings),))
    idle |= {
        "model.kind",
        "model.options",
        *["model.hours_per_token"] * (model.hours_per_token == 1),
    }
    shape = {
        f"model.{key}": own for key, own in values.items() if own is not None and own is not False
    }
    if model.import_paths:
        shape |= {f"model.options.{key}": own for key, own in model.options.items()}
    return {key: own for key, own in shape.items() if key not in idle}


def _class(path: str) -> str:
    module, _, name = path.partition(":")
    library = module.partition(".")[0]
    return f"{name} of {readable(library)}" if known_kind(path) else name


def _recipe(train: TrainSettings) -> str:
    loss = value_words("train.loss", train.loss)
    loss += f" (exponent {train.focal_gamma:g})" * (train.loss == "focal")
    values = {
        "train.lr": train.lr,
        "train.batch_size": train.batch_size,
        "train.weight_decay": train.weight_decay,
        "train.grad_clip": train.grad_clip,
    }
    rates = []
    if train.warmup_epochs:
        rates.append(f"rose linearly for {counted(train.warmup_epochs, 'epoch')}")
    if train.schedule == "cosine":
        rates.append(f"fell along a cosine that would reach zero at epoch {train.max_epochs}")
    stop = f" and stopped after {counted(train.patience, 'epoch')} without improvement"
    return (
        f"minimised {loss} with {value_words('train.optimizer', train.optimizer)} "
        f"({settings_words({key: own for key, own in values.items() if own})})"
        + f", at a rate that {' and then '.join(rates)}," * bool(rates)
        + stop * (train.patience < train.max_epochs)
    ).removesuffix(",")


def _fraction(fitted: Fitted) -> str:
    share = fitted.settings.train.fraction
    return (
        f"learned from a random {100 * share:g}% of the development patients, stratified by "
        "outcome, with validation on all"
    ) * (share < 1)
