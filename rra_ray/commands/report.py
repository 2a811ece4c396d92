"""`report`: write a study's tables and report anew."""

from rra_ray.commands.opening import StudyLike
from rra_ray.commands.updating import updating
from rra_ray.reporting.build import OPERATING_POINT
from rra_ray.storage import Location
from rra_ray.study.selection import ranked_trials


def report(
    study: StudyLike,
    *,
    sensitivity: float = OPERATING_POINT,
    specificity: float = OPERATING_POINT,
    all_files: bool = False,
) -> Location:
    """Write the report and return where its page is. The targets set the two operating points.

    `all_files` adds the supplement's figures and LaTeX tables, and every table as Markdown.
    """
    with updating(study) as update:
        ranked_trials(update.study)
        update.report_options = {
            "sensitivity": sensitivity,
            "specificity": specificity,
            "all_files": all_files,
        }
    return update.study.files.report_page
