"""How the results were measured and compared, and with which software."""

from collections.abc import Iterator

from rra_ray.analysis import verdict
from rra_ray.config.objective import Objective
from rra_ray.config.words import column_words, columns_in_words, joined, readable
from rra_ray.data.scores import SCORES
from rra_ray.reporting.material import Material
from rra_ray.stats.bootstrap import resample_count
from rra_ray.stats.intervals import ALPHA, MIN_PATIENTS, UNSEEN_SD
from rra_ray.stats.small_cells import MIN_CELL, is_small
from rra_ray.study.held_out import HeldOut
from rra_ray.study.uses import describe_uses

_MEASURES = {
    Objective.AUC: "area under the receiver operating characteristic curve (AUC)",
    Objective.AUPRC: "area under the precision-recall curve (AUPRC), as average precision",
    Objective.LOG_LOSS: (
        "log loss, taken before calibration but after dividing the odds by any factor that class "
        "weights or undersampling had put on them"
    ),
}
_LIBRARIES = {"python": "Python", "torch": "PyTorch", "ray": "Ray", "numpy": "NumPy"}
_LIBRARIES |= {"pyarrow": "PyArrow"}


def uses(material: Material, *, advise: bool = False) -> Iterator[str]:
    study = material.study
    others = (HeldOut(study, own.name).record for own in material.held_out if own.kind == "other")
    yield material.headline.words if material.headline else ""
    yield from (describe_uses(study, record, advise=advise) for record in (None, *others))


def basis(material: Material) -> str:
    """What the page says beneath the finding."""
    return " ".join(filter(None, [verdict.basis(material.primary), *uses(material, advise=True)]))


def statistics(material: Material) -> Iterator[str]:
    primary = material.primary
    evidence, stays = primary.evidence, primary.stays
    caution = ", which also chose the models and so give optimistic estimates"
    yield (
        f"The primary measure was the {_MEASURES[evidence.objective]}, and the main analysis rests "
        f"on the {primary.title}{caution * (primary.kind == 'validation')}. We averaged the "
        f"{evidence.objective.words} over {len(evidence.fits)} fits, one for each fold"
        + " and seed" * (len({fit.seed for fit in evidence.fits}) > 1)
        + " within each outer fold" * (primary.kind == "outer")
        + "."
    )
    if stays.rarer_patients(stays.rows) < MIN_PATIENTS:
        yield f"With fewer than {MIN_PATIENTS} patients in one class, no interval or test is given."
    else:
        yield from _intervals(material)
    if material.study.manifest.split_kind == "hospital":
        yield "The bootstrap holds the hospitals fixed, so results in another may lie further off."
    if material.card and not all(is_small(own.stays.labels) for own in material.findings):
        yield (
            "We assessed the final model by its AUC, average precision, Brier score, calibration "
            "slope and intercept, sensitivity, specificity and predictive values, with intervals "
            "from the bootstrap alone, and by its net benefit."
        )
    if material.card and any(any(own.groups.values()) for own in material.counts.values()):
        yield (
            "Subgroup results are not adjusted for multiplicity, and groups were joined or left "
            f"out so that no count reveals fewer than {MIN_CELL} stays."
        )


def scores(material: Material) -> Iterator[str]:
    study, own = material.study, material.study.manifest.scores
    if own:
        names = joined([column_words(name) for name in own])
        yield f"The models were compared with {names}, as at the time of prediction."
    if own and study.space.objective is Objective.LOG_LOSS:
        yield "Points have no log loss, so only the final model's held-out AUC was compared."
    read = {name for score in SCORES.values() for name in score.reads()}
    yield from (columns_in_words(method, read) for method in own.values())
    supplied: dict[str, None] = {}
    for findings in material.held_out:
        files = HeldOut(study, findings.name)
        supplied |= dict.fromkeys(column_words(str(name)) for name in files.read("scores"))
        for method in (one for one in files.record.scores.values() if one not in own.values()):
            yield f"In the {findings.title}, {columns_in_words(method, read)}"
    if supplied:
        yield f"Scores that we supplied for comparison were {joined(list(supplied))}."
    if most := max((len(own.final_comparisons) for own in material.held_out), default=0):
        adjusted = ", Bonferroni-adjusted for the number of scores alone" * (most > 1)
        yield (
            "On held-out stays, the final model was also compared with each score by the paired "
            f"difference in AUC{adjusted}."
        )


def software(material: Material) -> Iterator[str]:
    versions = {
        name: f"{_LIBRARIES.get(name) or readable(name)} {own}"
        for name, own in material.study.record.versions.items()
    }
    ours = versions.pop("rra-ray", "rra-ray")
    yield f"The models were fitted with {ours}, installed beside {joined([*versions.values()])}."


def _intervals(material: Material) -> Iterator[str]:
    primary = material.primary
    resamples = resample_count(primary.stays.patients(primary.stays.rows))
    scale = "logit" if primary.evidence.objective.sign > 0 else "log"
    pooled = ", pooled across variants" * (len(primary.runs) > 1)
    yield (
        f"Its 95% confidence intervals are t intervals on the {scale} scale, with Satterthwaite's "
        f"degrees of freedom. Their variance is that of {resamples:,} bootstrap resamples of "
        f"patients, plus any excess variance between fits{pooled}. No interval was wider than it "
        "would be if the standard deviation between fits were known to be "
        f"{UNSEEN_SD * primary.evidence.unit:.2g} above the observed excess."
    )
    if not (pairs := primary.contrasts):
        return
    role = "the reference" if primary.reference else "which ranked first in validation"
    anchor = primary.names[primary.anchor] + f", {role}," * (len(primary.runs) > 1)
    other = "model or score" if primary.evidence.outside else "model"
    others = f"every other {other}" if pairs[1:] else primary.names[pairs[0].second]
    yield (
        f"We compared {anchor} with {others} by the "
        "difference on the same stays and folds, with a t interval on the original scale and a "
        f"two-sided test at the {ALPHA:.0%} level."
    )
    if pairs[0].among > 1:
        family = verdict.family_words(pairs)
        yield f"Those intervals and p values were Bonferroni-adjusted for {family}."
