"""What every view of a study's results says beside them."""

from rra_ray.config.space import Published
from rra_ray.study.study import Study


def published_figures(study: Study, variant: str) -> Published | None:
    """A paper's figures for the variant, if this study ran on the cohort that they belong to."""
    published, ours = study.space.variants[variant].published, study.manifest
    applies = published and (published.source, published.cohort) == (ours.source, ours.cohort)
    return published if applies else None


def outcome_words(study: Study) -> str:
    """What every output says that the risks are of."""
    return f"{study.label} (SIMULATED data)" if study.manifest.simulated else study.label
