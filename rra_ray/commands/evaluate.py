"""`evaluate`: score the test split, or another dataset, with the models that the search chose."""

from rra_ray.analysis.evaluation import score_held_out
from rra_ray.analysis.findings import Findings, held_out_findings
from rra_ray.commands.opening import DatasetLike, StudyLike, open_dataset
from rra_ray.commands.updating import updating
from rra_ray.data.tables.file import TableLike


def evaluate(
    study: StudyLike,
    data: DatasetLike | None = None,
    *,
    scores: TableLike | None = None,
    headline: bool = False,
    trust_code: bool = False,
) -> Findings:
    """Score the test split, or every labelled stay of `data`, and write the report anew.

    `scores` is a table of `stay_id` and outside risks to compare with; higher means riskier.
    It replaces any earlier one, and "none" removes that. With `headline`, the report's finding
    rests on these stays, and it says which had been scored before that choice.
    """
    with updating(study, trust_code=trust_code) as update:
        dataset = None if data is None else open_dataset(data)
        files = score_held_out(update.study, dataset, scores, headline, update.check_lock)
        return held_out_findings(files)
