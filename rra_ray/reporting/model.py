"""The final model: discrimination, calibration, operating points and net benefit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from rra_ray.analysis.findings import FINAL_MODEL, Findings
from rra_ray.data.features import Array
from rra_ray.reporting import model_charts as charts
from rra_ray.reporting.blocks import Block, Chart, Row, Table, Text
from rra_ray.reporting.material import Material
from rra_ray.reporting.methods.search import final_model_words
from rra_ray.reporting.variants import differences_table, title
from rra_ray.stats.curves import calibration_curve, decision_curve
from rra_ray.stats.performance import Performance, operating_thresholds
from rra_ray.stats.small_cells import MIN_CELL, is_small
from rra_ray.study.final_model import ModelCard, development_risks


@dataclass(frozen=True)
class Scored:
    """One risk a stay: the final model's, or on development stays its members' out of fold."""

    findings: Findings
    risks: Array

    @property
    def title(self) -> str:
        return title(self.findings)


def scored_by(findings: Findings, card: ModelCard) -> Scored:
    if findings.final:
        return Scored(findings, findings.final.risks[FINAL_MODEL][0])
    risks = development_risks(findings.study, card)
    return Scored(findings, risks[findings.stays.frame["stay_id"]].to_numpy())


def scored_sets(material: Material, card: ModelCard) -> list[Scored]:
    return [scored_by(findings, card) for findings in (*material.held_out, material.validation)]


def model_blocks(material: Material, sensitivity: float, specificity: float) -> Iterator[Block]:
    if not (card := material.card):
        return
    yield Text(
        f"The final model is {final_model_words(material)}. "
        "It was chosen, calibrated and given its thresholds on the development stays. "
        "Rows marked optimistic describe the fold models on their own validation stays, each "
        "calibrated on those stays, so their calibration is good by construction."
    )
    if card.stacked or card.fold_weights:
        choice = (
            "In those rows each fold's stays are scored by a stack chosen on the other folds."
            if card.fold_weights
            else "The stack's weights were fitted to those risks too, so only held-out stays can "
            "show whether it beats its members."
        )
        yield Text(
            f"{choice} The comparison, any outer folds and the explanation concern single "
            "variants, not the stack."
        )
    everything = scored_sets(material, card)
    yield performance_table(everything)
    yield from map(outside_table, material.held_out)
    if not (large := [one for one in everything if not is_small(one.findings.stays.labels)]):
        return
    development = everything[-1]
    labels = development.findings.stays.labels
    sensitive, specific = operating_thresholds(labels, development.risks, sensitivity, specificity)
    thresholds = {
        "the model's threshold": card.threshold,
        f"high sensitivity ({sensitivity:g})": sensitive,
        f"high specificity ({specificity:g})": specific,
    }
    yield _operating_points(large, thresholds)
    for scored in [one for one in large if one is not development] or large:
        yield from _charts(scored)


def performance_table(sets: Sequence[Scored], *, private: bool = False) -> Table:
    rows: list[Row] = []
    for scored in sets:
        model = Performance(scored.findings.stays, scored.risks)
        row: Row = {"Stays": scored.title, "AUC": model.auc()}
        rows.append(row)
        if private or not is_small(model.labels):
            row |= {"AUPRC": model.auprc(), "Brier": model.brier()}
            row |= {"Calibration slope": model.slope(), "Calibration intercept": model.intercept()}
    note = (
        "With 95% intervals. Calibrated risks have slope 1 and intercept 0; a slope below 1 means "
        "risks too extreme, an intercept below 0 risks too high. "
        f"Where a class has fewer than {MIN_CELL} stays, the report gives only the AUC."
    )
    return Table("final-model", "Discrimination and calibration of the final model", rows, note)


def outside_table(findings: Findings) -> Table:
    heading = f"The final model against outside scores, {findings.title}"
    pairs = findings.named(findings.final_comparisons)
    return differences_table(f"outside-{findings.name}", heading, pairs)


def _operating_points(sets: Sequence[Scored], thresholds: dict[str, float]) -> Table:
    rows: list[Row] = []
    for scored in sets:
        model = Performance(scored.findings.stays, scored.risks)
        for name, threshold in thresholds.items():
            row: Row = {"Stays": scored.title, "Point": name, "Threshold": threshold}
            rows.append({**row, **model.at(threshold)})
    note = "Thresholds were chosen on development stays and applied unchanged. With 95% intervals."
    return Table("operating-points", "Operating points", rows, note)


def _charts(scored: Scored) -> Iterator[Chart]:
    labels, name = scored.findings.stays.labels, scored.findings.name
    note = (
        "Observed against mean predicted risk of the final model. Each point is a group of stays "
        "with similar risks, and the dashed line is perfect calibration."
    )
    draw = partial(charts.calibration, *calibration_curve(labels, scored.risks))
    yield Chart(f"calibration-{name}", f"Calibration, {scored.title}", draw, note)
    draw = partial(charts.decision, *decision_curve(labels, scored.risks), float(labels.mean()))
    note = "The model helps at the thresholds where its curve lies above both others."
    yield Chart(f"decision-{name}", f"Decision curve, {scored.title}", draw, note)
