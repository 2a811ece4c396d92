"""The trials that the methods describe, and sentences that several of them share."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from rra_ray.config.train import TrialSettings
from rra_ray.config.words import joined
from rra_ray.reporting.material import Material
from rra_ray.study.run import Run


@dataclass(frozen=True)
class Fitted:
    name: str
    run: Run
    settings: TrialSettings


def best_trials(material: Material) -> list[Fitted]:
    """Each variant's, in the order of the study's file."""
    study, runs = material.study, material.validation.runs
    return [
        Fitted(name, runs[variant][0], study.settings(runs[variant][0]))
        for variant, name in study.space.display_names.items()
        if variant in runs
    ]


def selected(material: Material) -> list[Fitted]:
    """The final model's members, or until there is one the winner."""
    study, card, validation = material.study, material.card, material.validation
    searched = {run.trial: run for run in study.runs.values() if run.seed == study.space.seed}
    winner = validation.runs[validation.winner][0]
    runs = [searched[member.trial] for member in card.members] if card else [winner]
    names, best = study.space.display_names, [own[0] for own in validation.runs.values()]
    return [
        Fitted(
            names[run.variant] + f" trial {run.index}" * (run not in best), run, study.settings(run)
        )
        for run in runs
    ]


def described(material: Material) -> list[Fitted]:
    """Each variant's best, and the final model's other members, whose settings may differ."""
    best = best_trials(material)
    return best + [own for own in selected(material) if all(own.run != b.run for b in best)]


def grouped(fitted: Sequence[Fitted], predicate: Callable[[Fitted], str]) -> Iterator[str]:
    """A sentence for each distinct predicate, which must suit one subject and several alike."""
    groups: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for own in fitted:
        groups[predicate(own)][own.name] = None
    for said, names in groups.items():
        if len(groups) == 1:
            subject = "All the models" if len(names) > 1 else "The model"
        else:
            subject = f"The model{'s' * (len(names) > 1)} {joined(list(names))}"
        yield f"{subject} {said}." if said else ""
