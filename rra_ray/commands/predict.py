"""`predict`: the final model's calibrated risk for every stay of a dataset."""

from pathlib import Path

import pandas as pd

from rra_ray.analysis.prediction import predict_risks
from rra_ray.commands.opening import DatasetLike, StudyLike, open_dataset, open_study
from rra_ray.commands.output_files import RISKS
from rra_ray.study.tables import csv_text


def predict(
    study: StudyLike, data: DatasetLike, *, out: str | Path | None = None, trust_code: bool = False
) -> pd.DataFrame:
    """A row a stay: `stay_id`, `risk`, `flagged` and `label_name`, also written to `out`.

    The frame's `attrs["caveats"]` lists what to know before using the risks.
    """
    # No lock: the study may be read-only, or `tune` may be extending it.
    study, dataset = open_study(study, trust_code=trust_code), open_dataset(data)
    destination = None if out is None else RISKS.destination(out)
    risks = predict_risks(study, dataset)
    if destination:
        RISKS.write(destination, csv_text(risks).encode())
    return risks
