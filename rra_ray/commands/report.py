"""`report`: write a study's report anew."""

from rra_ray.commands.opening import StudyLike, open_study
from rra_ray.reporting.build import OPERATING_POINT, write_report
from rra_ray.storage import Location


def report(
    study: StudyLike, *, sensitivity: float = OPERATING_POINT, specificity: float = OPERATING_POINT
) -> Location:
    """Write the report and return where its page is. The targets set the two operating points."""
    return write_report(open_study(study), sensitivity=sensitivity, specificity=specificity)
