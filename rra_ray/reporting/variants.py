"""The ablation: each variant's figures, the paired differences, and the published figures."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from rra_ray.analysis.findings import Findings
from rra_ray.analysis.verdict import advice, basis, family_words, headline
from rra_ray.config.objective import Objective
from rra_ray.reporting import variant_charts as charts
from rra_ray.reporting.blocks import Block, Chart, Gap, PValue, Row, Spread, Table, Text
from rra_ray.reporting.material import Material
from rra_ray.stats.comparison import Comparison
from rra_ray.stats.curves import precision_curve, roc_curve
from rra_ray.stats.intervals import POWER
from rra_ray.stats.small_cells import MIN_CELL, is_small
from rra_ray.study.summary import published_figures

_SHOWN = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "macro_precision": "Macro precision",
    "macro_recall": "Macro recall",
    "auprc": "AUPRC",
    "brier": "Brier",
}
_PUBLISHED = {
    "accuracy": "Accuracy",
    "macro_precision": "Macro precision",
    "macro_recall": "Macro recall",
    "auc": "AUC",
}
_MAX_CURVES = 8
_MAX_DRAWN = 40


def variant_blocks(material: Material) -> Iterator[Block]:
    findings = material.primary
    yield from _tables(findings)
    if pairs := findings.contrasts[:_MAX_DRAWN]:
        arms = [findings.anchor, *(pair.second for pair in pairs)]
        means = {findings.names[arm]: findings.evidence.interval(arm) for arm in arms}
        draw = partial(charts.forest, means, findings.named(pairs))
        objective = findings.evidence.objective
        note = (
            f"A: each model's {objective.words} with its 95% interval. B: paired differences. "
            f"{_correction(findings.contrasts)} Overlap in A does not rule out a difference in B."
        ) + f" Only the first {_MAX_DRAWN} are drawn." * (len(findings.contrasts) > _MAX_DRAWN)
        heading = f"{objective.heading} and paired differences, {title(findings)}"
        yield Chart("differences", heading, draw, note)
    yield from _curves(findings)
    yield _published(findings)


def further_blocks(material: Material) -> Iterator[Block]:
    for findings in material.findings[1:]:
        words = filter(None, [headline(findings), advice(findings), basis(findings)])
        yield Text(" ".join(words))
        yield from _tables(findings)


def title(findings: Findings) -> str:
    return findings.title + " (optimistic)" * (findings.kind == "validation")


def variants_table(findings: Findings, *, private: bool = False) -> Table:
    """Unless `private`, few events leave only the AUC: accuracy would give away their count."""
    evidence, labels = findings.evidence, findings.stays.labels
    withheld, objective = is_small(labels) and not private, evidence.objective
    others = {key: name for key, name in _SHOWN.items() if key != objective}
    rows: list[Row] = []
    for arm in evidence.risks:
        row: Row = {"Model": findings.names[arm], objective.heading: evidence.interval(arm)}
        row["AUC"] = evidence.auc(arm).share_interval()
        rows.append(row)
        if arm in findings.runs and not withheld:
            fits = findings.fit_metrics(arm)
            row |= {name: Spread(fits[key].mean(), fits[key].std()) for key, name in others.items()}
    measures = " and ".join(dict.fromkeys([objective.heading, "AUC"]))
    note = f"{measures}: mean of {len(evidence.fits)} fits, with its 95% interval. "
    if objective is Objective.LOG_LOSS:
        note += "A lower log loss is better. Outside scores have none, and are left out here. "
    if withheld:
        note += f"A class has fewer than {MIN_CELL} stays; other metrics would reveal how many."
    else:
        always_no = 1 - np.array([labels[fit.rows].mean() for fit in evidence.fits])
        rows.append(
            {"Model": "always no", "Accuracy": Spread(always_no.mean(), always_no.std(ddof=1))}
        )
        note += (
            "Others: mean ± SD over the fits. Precision and recall are those of the positive "
            "class, and macro values the means over both, at each fit's validation threshold. "
            "Risks are taken before calibration. The last row calls every stay negative."
        )
    heading = f"Each variant's best trial, {title(findings)}"
    return Table(f"variants-{findings.name}", heading, rows, note)


def differences_table(name: str, heading: str, pairs: list[Comparison]) -> Table:
    rows: list[Row] = [
        {
            "First": pair.first,
            "Second": pair.second,
            f"{pair.objective.heading} difference": Gap(*pair.difference),
            "p": PValue(pair.p_value),
            "Detectable gap": pair.detectable,
            "Verdict": pair.verdict,
        }
        for pair in pairs
    ]
    note = (
        f"First minus second, on the same stays. {_correction(pairs, with_p=True)} "
        "The detectable gap is the smallest true difference "
        f"that would be found {POWER:.0%} of the time; it is blank where it would exceed the gap "
        "between no skill and a perfect model."
    )
    return Table(name, heading, rows, note)


def paired_table(findings: Findings) -> Table:
    heading = f"Paired differences, {title(findings)}"
    pairs = findings.named(findings.contrasts)
    return differences_table(f"differences-{findings.name}", heading, pairs)


def _correction(pairs: list[Comparison], *, with_p: bool = False) -> str:
    among = max((pair.among for pair in pairs), default=1)
    adjusted = f", Bonferroni-adjusted for {family_words(pairs)}" if among > 1 else ""
    return f"Differences have 95% intervals{' and p values' * with_p}{adjusted}."


def _tables(findings: Findings) -> Iterator[Block]:
    yield from (Text(caveat, warning=True) for caveat in findings.caveats)
    yield variants_table(findings)
    yield paired_table(findings)


def _curves(findings: Findings) -> Iterator[Chart]:
    labels = findings.stays.labels
    if is_small(labels) or min(len(fit.rows) for fit in findings.evidence.fits) < 2 * MIN_CELL:
        return
    arms = [findings.anchor, *(pair.second for pair in findings.contrasts)]
    rankings = {findings.names[arm]: findings.evidence.rankings[arm] for arm in arms[:_MAX_CURVES]}
    note = (
        f"Lines are means over fits, and bands one SD to either side. Each curve is drawn through "
        f"groups of at least {MIN_CELL} stays, so it is smoother than the one that was measured."
    ) + f" Only {_MAX_CURVES} of the {len(arms)} models are drawn." * (len(arms) > _MAX_CURVES)
    roc = {arm: list(map(roc_curve, own)) for arm, own in rankings.items()}
    yield Chart("roc", f"ROC curves, {title(findings)}", partial(charts.roc, roc), note)
    precision = {arm: list(map(precision_curve, own)) for arm, own in rankings.items()}
    draw = partial(charts.precision_recall, precision, float(labels.mean()))
    note += " The dashed line is the share of positive stays."
    yield Chart("precision-recall", f"Precision and recall, {title(findings)}", draw, note)


def _published(findings: Findings) -> Table:
    rows: list[Row] = []
    for variant in () if is_small(findings.stays.labels) else findings.runs:
        if published := published_figures(findings.study, variant):
            ours = findings.fit_metrics(variant).mean().to_dict()
            for source, figures in (("this study", ours), ("published", published.model_dump())):
                cells: Row = {name: figures[key] for key, name in _PUBLISHED.items()}
                rows.append({"Model": findings.names[variant], "Source": source, **cells})
    note = (
        "Macro values are means over both classes, as the paper's must be. The published figures "
        "come from another split, so the two cannot be compared stay by stay."
    )
    return Table("published", f"Beside the published figures, {title(findings)}", rows, note)
