"""`predict`: the final model's calibrated risk for every stay of a dataset."""

from pathlib import Path

import pandas as pd
import pyarrow.compute as pc

from rra_ray.analysis.overlap import Overlap
from rra_ray.commands.opening import DatasetLike, StudyLike, open_dataset, open_study
from rra_ray.commands.output_files import private_destination, write_privately
from rra_ray.study.compatibility import check_compatible
from rra_ray.study.scoring import score_final
from rra_ray.study.selection import require_card
from rra_ray.study.spreadsheet import csv_text
from rra_ray.study.summary import outcome_words
from rra_ray.study.uses import log_use


def predict(
    study: StudyLike, data: DatasetLike, *, out: str | Path | None = None, trust_code: bool = False
) -> pd.DataFrame:
    """A row a stay: `stay_id`, `risk`, `flagged` and `label_name`, also written to `out`.

    The frame's `attrs["caveats"]` lists what to know before using the risks.
    """
    study, dataset = open_study(study, trust_code=trust_code), open_dataset(data)
    card = require_card(study)
    inputs = [member.settings.inputs for member in card.members]
    caveats = check_compatible(study.manifest, dataset, inputs)
    destination = None if out is None else private_destination(out, ".csv")
    stays = dataset.read()
    risks = card.calibration(score_final(study, card, stays))
    overlap = Overlap(study, dataset)
    if trained := overlap.trained_on(stays).sum():
        caveats.append(
            f"{trained:,} stays are of patients that the model was trained on; "
            "their risks say nothing of how well it does."
        )
    if overlap.reveals_test(stays.filter(pc.is_valid(stays["label"]))):
        log_use(study, "predict", study.manifest)
        caveats.append("This scored patients of the test split, and is logged as a use of it.")
    frame = pd.DataFrame(
        {
            "stay_id": stays["stay_id"].to_pandas(),
            "risk": risks,
            "flagged": (risks >= card.threshold).astype(int),
            "label_name": outcome_words(study),
        }
    )
    if destination:
        write_privately(destination, csv_text(frame).encode())
    frame.attrs["caveats"] = caveats
    return frame
