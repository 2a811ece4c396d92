"""The final model's calibrated risk for every stay of a dataset."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from rra_ray.analysis.explain.reasons import score_with_reasons
from rra_ray.analysis.overlap import find_overlap
from rra_ray.data.dataset import Dataset
from rra_ray.study.compatibility import check_compatible
from rra_ray.study.scoring import score_final
from rra_ray.study.selection import require_card
from rra_ray.study.study import Study
from rra_ray.study.summary import outcome_words
from rra_ray.study.uses import log_use, split_name


def predict_risks(study: Study, dataset: Dataset, reasons: int = 0) -> pd.DataFrame:
    """A row a stay, with what to know before using the risks in `attrs["caveats"]`."""
    card = require_card(study)
    inputs = [member.settings.inputs for member in card.members]
    caveats = card.caveats + check_compatible(study.manifest, dataset, inputs)
    stays = dataset.read()
    if reasons:
        risks, why = score_with_reasons(study, card, stays, reasons)
    else:
        risks, why = score_final(study, card, stays), pd.DataFrame()
    overlap = find_overlap(study, dataset, stays)
    labelled = np.asarray(pc.is_valid(stays["label"]))
    if trained := overlap.trained.sum():
        caveats.append(
            f"{trained:,} stays are of patients that the model was trained on; "
            "their risks say nothing of how well it does."
        )
    if overlap.doubt and labelled.any():
        caveats.append(f"Training or test patients may be here unnoticed: {overlap.doubt}.")
    if overlap.tested[labelled].any():
        log_use(study, "predict", split_name(study.manifest))
        caveats.append("This scored patients of the test split, and is logged as a use of it.")
    frame = pd.DataFrame(
        {
            "stay_id": stays["stay_id"].to_pandas(),
            "risk": risks,
            "flagged": (risks >= card.threshold).astype(int),
            "label_name": outcome_words(study),
            **dict(why.items()),
        }
    )
    frame.attrs["caveats"] = caveats
    return frame
