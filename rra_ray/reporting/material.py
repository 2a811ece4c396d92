"""All that a report draws on, read once, with whatever is stale set aside."""

from dataclasses import dataclass

from rra_ray.analysis.attributes import AGE_BAND, described_columns, named_by_age
from rra_ray.analysis.explain.record import Explanation, read_explanation
from rra_ray.analysis.findings import (
    Findings,
    development_stays,
    held_out_findings,
    outer_findings,
    validation_findings,
)
from rra_ray.analysis.verdict import listed
from rra_ray.config.words import capitalised, columns_in_words
from rra_ray.data.manifest import FlowStep
from rra_ray.reporting.disclosure import Counts, audited_counts, audited_flow
from rra_ray.reporting.explanation import in_words
from rra_ray.stats.intervals import MIN_PATIENTS
from rra_ray.stats.small_cells import MIN_CELL
from rra_ray.study.budget import unequal_words
from rra_ray.study.final_model import ModelCard, current_card
from rra_ray.study.headline import Headline, read_headline
from rra_ray.study.held_out import held_out_sets
from rra_ray.study.selection import evaluation_stamp, selection_stamp
from rra_ray.study.study import Study

MERGING = "After merging transfers into one stay"
"""The step of a flow that joins stays, and excludes none."""
ERA_COLUMNS = ("dbsource", "anchor_year_group", "carevue", "metavision")
"""The names that a dataset's rules and split may quote."""


@dataclass(frozen=True)
class Material:
    study: Study
    card: ModelCard | None
    validation: Findings
    outer: Findings | None
    held_out: list[Findings]
    explanation: Explanation | None
    warnings: list[str]
    counts: dict[str, Counts]
    """What may be counted, by the name of the findings."""
    headline: Headline | None = None

    @property
    def flow(self) -> list[FlowStep]:
        steps = audited_flow(self.study.manifest, len(self.validation.stays))
        return [FlowStep(rule=rule_words(step.rule), stays=step.stays) for step in steps]

    @property
    def size(self) -> str:
        """Of the whole cohort, as far as the flow tells it."""
        told, manifest = self.flow[-1].stays, self.study.manifest
        return f"{'over ' * (told < manifest.stays - manifest.unlabelled)}{told:,}"

    @property
    def test(self) -> Findings | None:
        return next((findings for findings in self.held_out if findings.kind == "test"), None)

    @property
    def primary(self) -> Findings:
        """The evidence that the user named, or the strongest that has the events for a verdict."""
        for findings in self.held_out:
            if self.headline and findings.name == self.headline.name:
                return findings
        test = self.test
        usable = test and test.stays.rarer_patients(test.stays.rows) >= MIN_PATIENTS
        return self.outer or (test if test and usable else self.validation)

    @property
    def findings(self) -> list[Findings]:
        rest = [*filter(None, [self.outer]), *self.held_out, self.validation]
        return [self.primary, *(findings for findings in rest if findings is not self.primary)]


def rule_words(rule: str) -> str:
    return capitalised(columns_in_words(rule, ERA_COLUMNS))


def gather(study: Study) -> Material:
    stamp, stays = selection_stamp(study), development_stays(study)
    card, validation = current_card(study), validation_findings(study, stays)
    sets, explanation = held_out_sets(study), read_explanation(study)
    current = [
        files for files in sets if card and files.record.selection == evaluation_stamp(study)
    ]
    warnings = [
        f"The study has changed since the {files.record.title} was scored, so those results are "
        "left out. Run rra-ray evaluate again."
        for files in sets
        if files not in current
    ]
    if explanation and explanation.selection != stamp:
        explanation = None
        warnings.append("The study has changed since it was explained. Run rra-ray explain again.")
    explanation = explanation and in_words(explanation, study.space.display_names)
    if card and not current:
        warnings += card.caveats
    if card is None:
        warnings.append("The study is unfinished: it has no final model for its best trial.")
    names = study.space.display_names
    if failed := [names[name] for name in names if name not in validation.runs]:
        warnings.append(f"No trial has finished for {listed(failed)}.")
    if study.space.reference != validation.reference:
        warnings.append("The reference has no result, so the winner is compared with the others.")
    warnings += filter(None, [unequal_words(study)])
    if list(stays.frame) != described_columns(study.manifest):
        warnings.append(
            "The dataset is out of reach or has changed, so the characteristics, subgroups and "
            "any clinical scores of development stays are left out."
        )
    fitted = [(name, study.settings(runs[0])) for name, runs in validation.runs.items()]
    fitted += [(member.variant, member.settings) for member in card.members] if card else []
    if coded := list(dict.fromkeys(names[name] for name, own in fitted if own.inputs.codes)):
        warnings.append(
            f"Diagnosis codes are inputs of {listed(coded)}. They are assigned after discharge, so "
            "they would not be known when a prediction is needed, and may reveal the outcome."
        )
    held_out = list(map(held_out_findings, current))
    # Of two sets that nearly coincide, the study's own is kept.
    ranked = [validation, *sorted(held_out, key=lambda own: own.kind != "test")]
    by_hospital = study.manifest.split_kind == "hospital"
    external = [files.name for files in current if files.record.external]
    counts = audited_counts({own.name: own.stays for own in ranked}, by_hospital, external)
    for shown in counts.values():
        # A user's own column of that name holds whatever bands they chose.
        if (bands := shown.groups.get(AGE_BAND)) and AGE_BAND not in shown.stays.frame:
            shown.groups[AGE_BAND] = named_by_age(shown.stays.frame, bands.values())
    warnings += [
        f"The {own.title} is left out: it shares so many stays with the other scored sets that "
        f"fewer than {MIN_CELL} could be singled out. rra-ray evaluate prints its results."
        for own in held_out
        if own.name not in counts
    ]
    held_out = [own for own in held_out if own.name in counts]
    outer = outer_findings(study, stays)
    headline = read_headline(study)
    return Material(
        study, card, validation, outer, held_out, explanation, warnings, counts, headline
    )
