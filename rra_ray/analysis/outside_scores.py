"""Outside risks, such as a clinical score, from a user's table."""

import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from rra_ray.config.frame import Frame
from rra_ray.data.tables.file import TableFile
from rra_ray.data.tables.header import column_key
from rra_ray.data.tables.ids import Ids
from rra_ray.errors import UserError

_NOT_SCORES = re.compile(
    r"|stayid|patientid|label|labelname|split|flagged|outcome|(reason|direction|effect)\d+"
)
_NAMELESS = {"risk", "score"}


def read_scores(
    path: Path | Frame, known: "pd.Series[str]", needed: "pd.Series[str]", taken: Collection[str]
) -> pd.DataFrame:
    """A column a score, indexed by the `known` stay ids. Every `needed` stay must have each."""
    header = TableFile(path, ["stay_id"]).header.names
    columns = [name for name in header if not _NOT_SCORES.fullmatch(column_key(name))]
    if not columns:
        raise UserError(f"{path} needs a column of scores beside stay_id.")
    rows = TableFile(path, ["stay_id", *columns]).read()
    rows.refuse(rows.ids("stay_id").duplicated().to_numpy(), "stay_id", "is there twice")
    places = Ids(known).find(rows, "stay_id")
    scores = pd.DataFrame(index=pd.Index(known, name="stay_id"))
    for column in columns:
        nameless = isinstance(path, Path) and len(columns) == 1 and column_key(column) in _NAMELESS
        name = path.name.partition(".")[0] if nameless else column.strip()
        if name in taken or name == "stay_id":
            raise UserError(f"{path}: {name!r} already names a model of the study; rename it.")
        values = np.full(len(known), np.nan)
        values[places[places >= 0]] = rows.numbers(column)[places >= 0]
        scores[name] = values
        if missing := int(scores[name].loc[pd.Index(needed)].isna().sum()):
            raise UserError(
                f"{path}: {column} is missing for {missing:,} of the {len(needed):,} stays to be "
                "scored. A paired comparison needs them all; fill them in as you would in practice."
            )
    return scores
