"""The final model's results by group of patients, and by kind of outcome."""

from collections.abc import Iterator

import numpy as np

from rra_ray.analysis.attributes import groupings
from rra_ray.analysis.verdict import listed
from rra_ray.data.features import Array
from rra_ray.reporting.blocks import Block, Row, Table, Text
from rra_ray.reporting.material import Material
from rra_ray.reporting.model import Scored, scored_sets
from rra_ray.stats.performance import Performance
from rra_ray.stats.small_cells import MIN_CELL, is_small, pooled_groups

_OUTCOMES = {"return": "ICU return", "death": "death"}


def subgroup_blocks(material: Material) -> Iterator[Block]:
    if not (card := material.card):
        return
    for scored in scored_sets(material, card):
        stays = scored.findings.stays
        groups = {
            name: pooled_groups(values, stays.labels)
            for name, values in groupings(stays.frame).items()
        }
        rows: list[Row] = [
            {"By": name, "Group": group, **_group_row(scored, members, card.threshold)}
            for name, own in groups.items()
            for group, members in own.items()
        ]
        note = (
            f"Groups with fewer than {MIN_CELL} positive or negative stays are pooled. The 95% "
            "intervals are not corrected for the number of groups."
        )
        heading = f"Results by group, {scored.title}"
        yield Table(f"subgroups-{scored.findings.name}", heading, rows, note)
        if withheld := [name for name, own in groups.items() if not own]:
            yield Text(
                f"The {scored.findings.title}: too few stays to split by {listed(withheld)}."
            )
        yield _by_outcome(scored, card.threshold)


def _group_row(scored: Scored, rows: Array, threshold: float) -> Row:
    model = Performance(scored.findings.stays, scored.risks, rows)
    rates = model.at(threshold)
    return {
        "Stays": len(rows),
        "Positive": int(np.count_nonzero(model.labels)),
        "AUC": model.auc(),
        "Sensitivity": rates["Sensitivity"].value,
        "Specificity": rates["Specificity"].value,
        "Mean risk": float(model.risks.mean()),
        "Observed": float(model.labels.mean()),
    }


def _by_outcome(scored: Scored, threshold: float) -> Table:
    stays, rows = scored.findings.stays, []
    positive, negative = np.flatnonzero(stays.labels == 1), np.flatnonzero(stays.labels == 0)
    if "outcome" in stays.frame and not is_small(stays.labels):
        kinds = stays.frame["outcome"].iloc[positive].map(_OUTCOMES).fillna("not recorded")
        for kind, members in pooled_groups(kinds).items():
            model = Performance(stays, scored.risks, np.concatenate([positive[members], negative]))
            row: Row = {"Outcome": kind, "Positive": len(members), "AUC": model.auc()}
            rows.append(row | {"Sensitivity": model.at(threshold)["Sensitivity"]})
    note = "Each kind against the negative stays. A return followed by death counts as a return."
    heading = f"ICU return and death apart, {scored.title}"
    return Table(f"outcomes-{scored.findings.name}", heading, rows, note)
