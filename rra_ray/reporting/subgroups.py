"""The final model's results by group of patients, and by kind of outcome."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from rra_ray.analysis.verdict import listed
from rra_ray.config.words import capitalised, told_apart
from rra_ray.data.features import Array
from rra_ray.reporting.blocks import Block, Row, Table, Text
from rra_ray.reporting.disclosure import POOLING, Counts
from rra_ray.reporting.material import Material
from rra_ray.reporting.model import Scored, scored_sets
from rra_ray.stats.performance import Performance
from rra_ray.stats.small_cells import MIN_CELL

_BLANKS = f"A rate is blank where it could show fewer than {MIN_CELL} stays, flagged or not."
_RATED_ATTRIBUTES = 8


def subgroup_blocks(material: Material) -> Iterator[Block]:
    if card := material.card:
        for scored in scored_sets(material, card):
            yield from _blocks(scored, material.counts[scored.findings.name], card.threshold)


def _blocks(scored: Scored, counts: Counts, threshold: float) -> Iterator[Block]:
    stays, name = counts.stays, scored.findings.name
    flagged = scored.risks >= threshold

    @cache
    def may_tell_all(label: int) -> bool:
        """How many of the whole set are flagged, which the operating points tell."""
        return counts.admit(stays.rows[flagged & (stays.labels == label)])

    def may_tell(label: int, rows: Array) -> bool:
        """A rate tells how many are flagged."""
        chosen = rows[flagged[rows] & (stays.labels[rows] == label)]
        return may_tell_all(label) and counts.admit(chosen)

    def share_right(label: int, rows: Array) -> float | None:
        right = flagged[rows[stays.labels[rows] == label]] == label
        return float(right.mean()) if may_tell(label, rows) else None

    def group_row(rows: Array, rated: bool) -> Row:
        model = Performance(stays, scored.risks, rows)
        return {
            "Stays": len(rows),
            "Positive": int(np.count_nonzero(model.labels)),
            "AUC": model.auc(),
            "Sensitivity": share_right(1, rows) if rated else None,
            "Specificity": share_right(0, rows) if rated else None,
            "Mean risk": float(model.risks.mean()),
            "Observed": float(model.labels.mean()),
        }

    def kind_row(rows: Array) -> Row:
        model = Performance(stays, scored.risks, np.append(rows, stays.rows[stays.labels == 0]))
        sensitivity = model.at(threshold)["Sensitivity"] if may_tell(1, rows) else None
        return {"Positive": len(rows), "AUC": model.auc(), "Sensitivity": sensitivity}

    # A small set has room for only a few rates, and those that are asked for first get it.
    shown = [by for by, groups in counts.groups.items() if groups]
    words = told_apart(counts.groups)
    found = {
        by: [
            {
                "By": capitalised(words[by]),
                "Group": group,
                **group_row(own, place < _RATED_ATTRIBUTES),
            }
            for group, own in counts.groups[by].items()
        ]
        for place, by in enumerate(sorted(shown, key=lambda by: (by != "sex", by != "hospital")))
    }
    rows: list[Row] = [row for by in shown for row in found[by]]
    note = (
        f"The final model, at its threshold of {threshold:.3f}. Observed is the share of positive "
        f"stays. The 95% intervals are not adjusted for the number of groups. {POOLING} {_BLANKS}"
    )
    if len(shown) > _RATED_ATTRIBUTES:
        note += f" Rates are given for {_RATED_ATTRIBUTES} attributes only."
    yield Table(f"subgroups-{name}", f"Results by group, {scored.title}", rows, note)
    if withheld := [words[by] for by, groups in counts.groups.items() if not groups]:
        yield Text(
            f"Results by {listed(withheld)} are left out for the {scored.findings.title}, since "
            f"alone or beside the others they could show fewer than {MIN_CELL} stays."
        )
    rows = [{"Outcome": kind, **kind_row(members)} for kind, members in counts.kinds.items()]
    note = "Each kind against the negative stays. A return followed by death counts as a return."
    heading = f"ICU return and death apart, {scored.title}"
    yield Table(f"outcomes-{name}", heading, rows, f"{note} {_BLANKS}")
