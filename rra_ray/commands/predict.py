"""`predict`: the final model's calibrated risk for every stay of a dataset."""

from numbers import Integral
from pathlib import Path

import pandas as pd

from rra_ray.analysis.prediction import predict_risks
from rra_ray.commands.opening import DatasetLike, StudyLike, open_dataset
from rra_ray.commands.output_files import RISKS
from rra_ray.errors import UserError
from rra_ray.study.final_model import current_card
from rra_ray.study.lock import in_use, is_locked
from rra_ray.study.spreadsheet import csv_text
from rra_ray.study.study import Study


def predict(
    study: StudyLike,
    data: DatasetLike,
    *,
    out: str | Path | None = None,
    reasons: int = 0,
    trust_code: bool = False,
) -> pd.DataFrame:
    """A row a stay: `stay_id`, `risk`, `flagged` and `label_name`, also written to `out`.

    `reasons=3` adds each stay's three strongest inputs, as `reason_1`, `direction_1`, `effect_1`
    and so on. They say what the model used, not what causes the outcome.
    The frame's `attrs["caveats"]` lists what to know before using the risks.
    """
    if isinstance(reasons, bool) or not isinstance(reasons, Integral) or reasons < 0:
        raise UserError(f"reasons is {reasons!r}; give how many each stay gets, such as 3.")
    # No lock: the study may be read-only, or `tune` may be extending it.
    study, dataset = Study(study, trust_code=trust_code), open_dataset(data)
    if is_locked(study.path) and not current_card(study):
        raise in_use(study.path)
    destination = None if out is None else RISKS.destination(out)
    risks = predict_risks(study, dataset, reasons)
    if destination:
        RISKS.write(destination, csv_text(risks).encode())
    return risks
