"""The final model's results by group of patients, and by kind of outcome."""

from collections.abc import Iterator

import numpy as np

from rra_ray.analysis.verdict import listed
from rra_ray.data.features import Array
from rra_ray.reporting.blocks import Block, Row, Table, Text
from rra_ray.reporting.disclosure import POOLING, Counts
from rra_ray.reporting.material import Material
from rra_ray.reporting.model import Scored, scored_sets
from rra_ray.stats.performance import Performance
from rra_ray.stats.small_cells import MIN_CELL

_BLANKS = f"A rate is blank where it could show fewer than {MIN_CELL} stays, flagged or not."


def subgroup_blocks(material: Material) -> Iterator[Block]:
    if card := material.card:
        for scored in scored_sets(material, card):
            yield from _blocks(scored, material.counts[scored.findings.name], card.threshold)


def _blocks(scored: Scored, counts: Counts, threshold: float) -> Iterator[Block]:
    stays, name = counts.stays, scored.findings.name
    flagged = scored.risks >= threshold

    def may_tell(label: int, rows: Array) -> bool:
        """A rate tells how many are flagged. Of the whole set, the operating points tell it."""
        chosen = flagged & (stays.labels == label)
        return counts.admit(stays.rows[chosen]) and counts.admit(rows[chosen[rows]])

    def share_right(label: int, rows: Array) -> float | None:
        right = flagged[rows[stays.labels[rows] == label]] == label
        return float(right.mean()) if may_tell(label, rows) else None

    def group_row(rows: Array) -> Row:
        model = Performance(stays, scored.risks, rows)
        return {
            "Stays": len(rows),
            "Positive": int(np.count_nonzero(model.labels)),
            "AUC": model.auc(),
            "Sensitivity": share_right(1, rows),
            "Specificity": share_right(0, rows),
            "Mean risk": float(model.risks.mean()),
            "Observed": float(model.labels.mean()),
        }

    def kind_row(rows: Array) -> Row:
        model = Performance(stays, scored.risks, np.append(rows, stays.rows[stays.labels == 0]))
        sensitivity = model.at(threshold)["Sensitivity"] if may_tell(1, rows) else None
        return {"Positive": len(rows), "AUC": model.auc(), "Sensitivity": sensitivity}

    # A small set has room for only a few rates, and those that are asked for first get it.
    found = {
        by: [{"By": by, "Group": group, **group_row(own)} for group, own in groups.items()]
        for by, groups in sorted(counts.groups.items(), key=lambda split: split[0] != "sex")
    }
    rows: list[Row] = [row for by in counts.groups for row in found[by]]
    note = f"The 95% intervals are not corrected for the number of groups. {POOLING} {_BLANKS}"
    yield Table(f"subgroups-{name}", f"Results by group, {scored.title}", rows, note)
    if withheld := [by for by, groups in counts.groups.items() if not groups]:
        yield Text(
            f"The {scored.findings.title}: a split by {listed(withheld)} is left out, since alone "
            f"or beside the others it could show fewer than {MIN_CELL} stays."
        )
    rows = [{"Outcome": kind, **kind_row(members)} for kind, members in counts.kinds.items()]
    note = "Each kind against the negative stays. A return followed by death counts as a return."
    heading = f"ICU return and death apart, {scored.title}"
    yield Table(f"outcomes-{name}", heading, rows, f"{note} {_BLANKS}")
