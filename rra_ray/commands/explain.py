"""`explain`: what the chosen models rely on, from development stays that they never saw."""

from pathlib import Path

from rra_ray.analysis.explain.record import Explanation
from rra_ray.analysis.explanation import explain_study
from rra_ray.commands.opening import StudyLike
from rra_ray.commands.output_files import TRACES
from rra_ray.commands.updating import updating
from rra_ray.errors import UserError
from rra_ray.reporting.traces import draw_traces
from rra_ray.storage import write_atomically


def explain(
    study: StudyLike,
    *,
    variant: str | None = None,
    oscillation: bool = False,
    against: str | None = None,
    stays: int | None = None,
    traces: str | Path | None = None,
    trust_code: bool = False,
) -> Explanation:
    """Explain the winner or `variant` on at most `stays` stays, and write the report anew.

    `stays` is 3,000 if unset, and fewer for an SMTAFormer on more than 100 channels.
    `oscillation` adds Lin et al.'s analysis, as do `against`, which names its other model, and
    `traces`, which names a figure of single patients' readings.
    """
    with updating(study, trust_code=trust_code) as update:
        figure = None if traces is None else TRACES.destination(traces)
        oscillation = oscillation or against is not None or traces is not None
        if oscillation and not update.study.manifest.channels:
            raise UserError(
                "The dataset has no hourly series, so nothing oscillates; leave out "
                "--oscillation, --against and --traces."
            )
        explanation, positives = explain_study(update.study, variant, against, stays, oscillation)
        update.check_lock()
        write_atomically(update.study.files.explanation, explanation.model_dump_json())
        if figure and positives:
            file_format = figure.name.rpartition(".")[2].lower()
            TRACES.write(figure, draw_traces(positives, explanation.label_name, file_format))
    return explanation
