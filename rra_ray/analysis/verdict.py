"""The finding in plain words."""

import math
from collections.abc import Sequence

from rra_ray.analysis.findings import FINAL_MODEL, Findings
from rra_ray.config.objective import Objective
from rra_ray.config.words import joined
from rra_ray.stats.comparison import Comparison
from rra_ray.stats.intervals import POWER, USEFUL_MARGIN, Interval
from rra_ray.stats.small_cells import MIN_CELL, is_small
from rra_ray.study.summary import outcome_words

OPTIMISTIC = "optimistic, since the same stays chose the epoch, threshold and trial"
_NAMES_LISTED = 5
_ENOUGH_FOLDS = 5
_ENOUGH_SEEDS = 3


def interval_words(interval: Interval, *, signed: bool = False) -> str:
    value, low, high = (f"{number:{'+' * signed}z.3f}" for number in interval)
    if math.isnan(interval.value):
        return "not estimable"
    return value if math.isnan(interval.low) else f"{value} ({low} to {high})"


def listed(names: Sequence[str]) -> str:
    if len(names) > _NAMES_LISTED:
        names = [*names[: _NAMES_LISTED - 1], f"{len(names) - _NAMES_LISTED + 1} others"]
    return joined(names)


def size_words(findings: Findings) -> str:
    stays = findings.stays
    if len(stays) < MIN_CELL:
        return f"fewer than {MIN_CELL} stays"
    if is_small(stays.labels):
        return f"{len(stays):,} stays, fewer than {MIN_CELL} of them in one class"
    return f"{len(stays):,} stays, {stays.positives:,} positive"


def family_words(pairs: Sequence[Comparison]) -> str:
    """What the correction counts, which may be more than the `pairs` that are shown."""
    among = pairs[0].among
    return f"the {among} comparisons" if among == len(pairs) else f"all {among} pairs of models"


def headline(findings: Findings) -> str:
    """One sentence that could stand in an abstract."""
    names, anchor, pairs = findings.names, findings.anchor, findings.contrasts
    caution = "; optimistic estimates" * (findings.kind == "validation")
    place = f"On the {findings.title} ({size_words(findings)}{caution})"
    # Another dataset may record another outcome than the one that the models learned.
    did = "had" if findings.kind == "other" else f"predicted {outcome_words(findings.study)} with"
    result = f"{names[anchor]}{_role(findings)} {did} {_result_words(findings, anchor)}"
    tested = [pair for pair in pairs if not math.isnan(pair.p_value)]
    won, lost, level = (
        [pair for pair in tested if pair.better == better(pair)]
        for better in (lambda pair: pair.first, lambda pair: pair.second, lambda _: None)
    )
    margins = [
        f"{verb} {_margin_words(findings, own)}"
        for verb, own in (("outperformed", won), ("trailed", lost))
        if own
    ]
    clauses = [f"{result} and {', but '.join(margins)}" if margins else result]
    if level and margins:
        clauses.append(_level_words(findings, "it", level))
    elif level:
        clauses.insert(0, _level_words(findings, names[anchor], level))
    if untested := [names[pair.second] for pair in pairs if math.isnan(pair.p_value)]:
        clauses.append(f"there are too few events to compare it with {listed(untested)}")
    if anchor != findings.winner:
        clauses.append(f"{names[findings.winner]} ranked first in validation")
    if findings.study.space.final == "stack" and findings.final:
        clauses.append(f"the final model had {_final_words(findings)}")
    return f"{place}, {'; '.join(clauses)}."


def detail(findings: Findings) -> str:
    pairs, winner, measure = findings.contrasts, findings.winner, findings.evidence.objective.words
    words = [f"A variant's {measure} is the mean over its {len(findings.evidence.fits)} fits."]
    if winner != findings.anchor:
        words.append(
            f"The variant selected in validation, {findings.names[winner]}, had "
            f"{_result_words(findings, winner)}."
        )
    if findings.final and findings.study.space.final != "stack":
        words.append(f"The final model had {_final_words(findings)}.")
    if not pairs:
        words.append("The study has no other finished variant to compare it with.")
    elif pairs[0].among > 1 and not all(math.isnan(pair.p_value) for pair in pairs):
        words.append(f"Intervals of differences are Bonferroni-adjusted for {family_words(pairs)}.")
    undecided = [pair.detectable for pair in pairs if not pair.better]
    if gaps := [gap for gap in undecided if gap > 0]:
        ends = [min(gaps), max(gaps)]
        span = " to ".join(dict.fromkeys(f"{gap:.3f}" for gap in ends))
        # For some pairs, these data would detect no difference that can occur.
        span = span if len(gaps) == len(undecided) else f"{ends[0]:.3f} at best"
        words.append(
            f"Where none was detected, these data had {POWER:.0%} power for a difference of "
            f"{span}; smaller ones may be real."
        )
    return " ".join(filter(None, [*words, advice(findings)]))


def basis(findings: Findings) -> str:
    reason = {
        "validation": f"whose figures are {OPTIMISTIC}",
        "outer": "whose predictions took no part in any choice",
    }.get(findings.kind, "which took no part in the search")
    return f"This rests on the {findings.title}, {reason}."


def advice(findings: Findings) -> str:
    """What to change, where the finding's intervals are too wide to settle anything."""
    if pairs := findings.contrasts:
        short = {shortage for pair in pairs if not pair.better for shortage in pair.shortages}
    else:
        short = set(findings.evidence.mean(findings.anchor).shortages())
    if not short:
        return ""
    space = findings.study.space
    subject = "differences" if pairs else findings.evidence.objective.words
    margin = USEFUL_MARGIN * findings.evidence.unit
    words = [f"These data cannot pin the {subject} down to ±{margin:.2g}."]
    if "stays" in short:
        words.append(
            "There are too few stays of the rarer outcome, which more folds or seeds would not "
            "make up for: use a larger dataset"
            + ", or outer folds, which judge on every development stay"
            * (findings.kind == "test" and not space.outer_folds)
            + "."
        )
    if "fits" in short:
        if findings.kind == "outer" and (space.outer_folds or 0) < _ENOUGH_FOLDS:
            change = f"{_ENOUGH_FOLDS} outer folds"
        elif space.folds < _ENOUGH_FOLDS:
            change = f"{_ENOUGH_FOLDS} folds"
        else:
            change = f"{max(_ENOUGH_SEEDS, 2 * space.seeds)} seeds"
        words.append(
            f"There are {'also ' * ('stays' in short)}too few fits to average out the luck of "
            f"training: tune a new study with {change}."
        )
    return " ".join(words)


def _role(findings: Findings) -> str:
    if len(findings.runs) == 1:
        return ""
    first = "ranked first in validation" * (findings.anchor == findings.winner)
    if findings.reference is None:
        return f", which {first},"
    return f", the reference{f', which {first}' * bool(first)},"


def _margin_words(findings: Findings, pairs: Sequence[Comparison]) -> str:
    """Of pairs that one side won, with the narrowest margin."""
    pair = min(pairs, key=lambda pair: abs(pair.difference.value))
    value, *ends = map(abs, pair.difference)
    margin = f"by {value:.3f} ({_bounds_words(Interval(value, *sorted(ends)), pair.among)})"
    others = listed([findings.names[own.second] for own in pairs])
    closest = f", the closest of them, {findings.names[pair.second]}," * (len(pairs) > 1)
    return f"{others}{closest} {margin}"


def _level_words(findings: Findings, subject: str, pairs: Sequence[Comparison]) -> str:
    pair = max(pairs, key=lambda pair: abs(pair.difference.value))
    others, which = listed([findings.names[own.second] for own in pairs]), "difference"
    if len(pairs) > 1:
        others = f"any of {others}"
        which = f"largest difference, from {findings.names[pair.second]}:"
    bounds = _bounds_words(pair.difference, pair.among, signed=True)
    return (
        f"no difference in {pair.objective.words} could be detected between {subject} and "
        f"{others} ({which} {pair.difference.value:+z.3f}, {bounds})"
    )


def _bounds_words(interval: Interval, among: int = 1, *, signed: bool = False) -> str:
    low, high = (f"{end:{'+' * signed}z.3f}" for end in interval[1:])
    return f"{'adjusted ' * (among > 1)}95% CI {low} to {high}"


def _estimate_words(objective: Objective, interval: Interval) -> str:
    if math.isnan(interval.value):
        return f"no estimable {objective.words}"
    article = "a" if objective is Objective.LOG_LOSS else "an"
    bounds = "no interval can be given" if math.isnan(interval.low) else _bounds_words(interval)
    return f"{article} {objective.words} of {interval.value:.3f} ({bounds})"


def _result_words(findings: Findings, arm: str) -> str:
    return _estimate_words(findings.evidence.objective, findings.evidence.interval(arm))


def _final_words(findings: Findings) -> str:
    assert findings.final
    return _estimate_words(Objective.AUC, findings.final.interval(FINAL_MODEL))
