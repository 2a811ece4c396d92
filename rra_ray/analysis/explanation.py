"""What the chosen models rely on, from development stays that they never saw."""

from rra_ray.analysis.explain.attention import has_attention
from rra_ray.analysis.explain.oscillation import Positives, group_positives, measure_oscillation
from rra_ray.analysis.explain.record import Explanation
from rra_ray.analysis.explain.reliance import measure_reliance
from rra_ray.analysis.explain.sample import sample_folds
from rra_ray.analysis.findings import Findings, development_stays, validation_findings
from rra_ray.errors import UserError, nearest
from rra_ray.stats.small_cells import MIN_CELL, is_small
from rra_ray.study.selection import selection_stamp
from rra_ray.study.study import Study
from rra_ray.study.summary import outcome_words

MIN_STAYS = 100


def explain_study(
    study: Study, variant: str | None, against: str | None, stays: int | None, oscillation: bool
) -> tuple[Explanation, Positives | None]:
    """Also returns the positive stays of the oscillation analysis, which are patient data."""
    if stays is not None and stays < MIN_STAYS:
        raise UserError(f"stays is {stays}; an explanation needs at least {MIN_STAYS}.")
    table = study.dataset().read("development").sort_by("stay_id")
    validation = validation_findings(study, development_stays(study))
    variants, against = _choose(validation, variant, against)
    if is_small(validation.stays.labels):
        raise UserError(
            f"An explanation needs {MIN_CELL} positive and {MIN_CELL} negative development "
            "stays, or it would describe single patients. Prepare a wider cohort."
        )
    positives = group_positives(validation, table, variants[0], against) if oscillation else None
    explanation = Explanation(
        label_name=outcome_words(study),
        selection=selection_stamp(study),
        models=[
            measure_reliance(validation, name, sample_folds(validation, table, name, stays))
            for name in variants
        ],
        oscillation=measure_oscillation(positives) if positives else None,
    )
    return explanation, positives


def _choose(
    validation: Findings, variant: str | None, against: str | None
) -> tuple[list[str], str | None]:
    """If the winner has no attention to show, the best variant that has is explained too."""
    settings = {name: validation.study.settings(runs[0]) for name, runs in validation.runs.items()}
    for name in (variant, against):
        if name is not None and name not in settings:
            raise UserError(f"No variant {name!r} has a finished trial. {nearest(name, settings)}")
    first = next(iter(settings)) if variant is None else variant
    if against == first:
        raise UserError(f"{first!r} is the variant being explained; set it against another.")
    wanted = variant is None and validation.study.manifest.channels
    attentive = [name for name in settings if wanted and has_attention(settings[name])]
    others = [name for name in settings if name != first]
    classical = [name for name in others if validation.runs[name][0].classical]
    rival = next(iter(classical or others[::-1]), None) if against is None else against
    return list(dict.fromkeys([first, *attentive[:1]])), rival
