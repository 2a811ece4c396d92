"""The finding in plain words."""

import math
from collections.abc import Sequence

from rra_ray.analysis.findings import Findings
from rra_ray.config.objective import Objective
from rra_ray.stats.comparison import Comparison
from rra_ray.stats.intervals import POWER, USEFUL_MARGIN, Interval
from rra_ray.stats.small_cells import MIN_CELL, is_small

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
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def size_words(findings: Findings) -> str:
    stays = findings.stays
    if len(stays) < MIN_CELL:
        return f"fewer than {MIN_CELL} stays"
    if is_small(stays.labels):
        return f"{len(stays):,} stays, fewer than {MIN_CELL} of them in one class"
    return f"{len(stays):,} stays, {stays.positives:,} positive"


def basis(findings: Findings) -> str:
    reason = {
        "validation": f"Their figures are {OPTIMISTIC}.",
        "outer": "Their predictions took no part in any choice.",
        "test": "It took no part in the search.",
        "other": "It took no part in the search.",
    }[findings.kind]
    return f"This rests on the {findings.title} ({size_words(findings)}). {reason}"


def leader(findings: Findings) -> str:
    """The arm with the best objective here, if it was compared with all the others."""
    arms = list(findings.evidence.risks)
    if not _has_all_pairs(findings):
        return arms[0]
    evidence = findings.evidence
    return max(arms, key=lambda arm: evidence.objective.sign * evidence.mean(arm).value)


def headline(findings: Findings) -> str:
    top, pairs = leader(findings), findings.comparisons
    if not pairs:
        return f"{top} reaches {_result_words(findings, top)}."
    if all(math.isnan(pair.p_value) for pair in pairs):
        return "There are too few events to compare the models."
    if _has_all_pairs(findings) and not any(pair.better for pair in pairs):
        return f"No detectable difference between {listed(list(findings.evidence.risks))}."
    own = {p.second if p.first == top else p.first: p for p in pairs if top in (p.first, p.second)}
    clauses = {
        "is better than": [name for name, pair in own.items() if pair.better == top],
        "is worse than": [name for name, pair in own.items() if pair.better == name],
        "shows no detectable difference from": [n for n, pair in own.items() if not pair.better],
    }
    words = (f"{verb} {listed(names)}" for verb, names in clauses.items() if names)
    return f"{top} {', and '.join(words)}."


def detail(findings: Findings) -> str:
    top, own = leader(findings), _leader_pairs(findings)
    if not own:
        words = "The study has no other finished variant to compare it with."
        return f"{words} {advice(findings)}".strip()
    words = f"{top} has {_result_words(findings, top)}."
    if gaps := [pair.detectable for pair in own if pair.detectable > 0]:
        span = " to ".join(dict.fromkeys(f"{gap:.3f}" for gap in (min(gaps), max(gaps))))
        words += (
            f" The smallest gap to another model that these data would detect, {POWER:.0%} of the "
            f"time, is {span}; smaller gaps may be real and go unseen."
        )
    return f"{words} {advice(findings)}".strip()


def advice(findings: Findings) -> str:
    """What to change, where the leader's intervals are too wide to settle anything."""
    if pairs := _leader_pairs(findings):
        short = {shortage for pair in pairs if not pair.better for shortage in pair.shortages}
    else:
        short = set(findings.evidence.mean(leader(findings)).shortages())
    if not short:
        return ""
    space = findings.study.space
    subject = "gaps" if pairs else findings.evidence.objective.words
    margin = USEFUL_MARGIN * findings.evidence.unit
    words = [f"These data cannot pin the {subject} down to ±{margin:.2g}."]
    if "stays" in short:
        words.append(
            "There are too few stays of the rarer outcome, which more folds or seeds would not "
            "make up for: use a larger dataset"
            + ", or set `outer_folds` to judge on every development stay"
            * (findings.kind == "test" and not space.outer_folds)
            + "."
        )
    if "fits" in short:
        if findings.kind == "outer" and (space.outer_folds or 0) < _ENOUGH_FOLDS:
            change = f"`outer_folds: {_ENOUGH_FOLDS}`"
        elif space.folds < _ENOUGH_FOLDS:
            change = f"`folds: {_ENOUGH_FOLDS}`"
        else:
            change = f"`seeds: {max(_ENOUGH_SEEDS, 2 * space.seeds)}`"
        words.append(
            f"There are {'also ' * ('stays' in short)}too few fits to average out the luck of "
            f"training: tune a new study with {change}."
        )
    return " ".join(words)


def _leader_pairs(findings: Findings) -> list[Comparison]:
    top = leader(findings)
    return [pair for pair in findings.comparisons if top in (pair.first, pair.second)]


def _has_all_pairs(findings: Findings) -> bool:
    return len(findings.comparisons) == math.comb(len(findings.evidence.risks), 2)


def _result_words(findings: Findings, arm: str) -> str:
    evidence = findings.evidence
    article = "a" if evidence.objective is Objective.LOG_LOSS else "an"
    return f"{article} {evidence.objective.words} of {interval_words(evidence.interval(arm))}"
