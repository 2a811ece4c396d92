"""The four static features, with the same categories whatever the source."""

from functools import cache

import numpy as np
import pandas as pd

from rra_ray.data.schema import StaticFeature
from rra_ray.data.tables.cells import BLANKS
from rra_ray.data.tables.rows import Rows

MAX_AGE = 90
"""The databases hide older ages, each in its own way."""

AGE = StaticFeature(name="age")
SEX = StaticFeature(name="sex", categories=("F", "M"))
INSURANCE = StaticFeature(
    name="insurance",
    categories=("Government", "Medicaid", "Medicare", "Other", "Private", "Self Pay"),
)
ETHNICITY = StaticFeature(
    name="ethnicity", categories=("Asian", "Black", "Hispanic", "Other", "Unknown", "White")
)

_ETHNICITY_BY_START = {
    "asian": "Asian",
    **dict.fromkeys(["black", "african american"], "Black"),
    "hispanic": "Hispanic",
    **dict.fromkeys(["white", "caucasian"], "White"),
    **dict.fromkeys(["unknown", "unable", "patient declined", "other/unknown"], "Unknown"),
}
_SEXES = {
    **dict.fromkeys(["f", "female", "w", "woman"], 0),
    **dict.fromkeys(["m", "male", "man"], 1),
    **dict.fromkeys([*BLANKS, "u", "unknown", "o", "other", "x", "d", "diverse"], np.nan),
}


def read_sex(rows: Rows, column: str) -> "pd.Series[str]":
    sex = rows.lookup(column, _SEXES, np.inf)
    rows.refuse(np.isinf(sex), column, "is not F, M, female, male, other or unknown; recode it")
    return pd.Series(sex).map(dict(enumerate(SEX.categories)))


@cache
def ethnic_group(text: str) -> str:
    text = text.lower() or "unknown"
    groups = (group for start, group in _ETHNICITY_BY_START.items() if text.startswith(start))
    return next(groups, "Other")


def insurance_group(text: str) -> str | None:
    if not text:
        return None
    return text.title() if text.title() in INSURANCE.categories else "Other"


def age_at(
    moment: "pd.Series[pd.Timestamp]", birth: "pd.Series[pd.Timestamp]"
) -> "pd.Series[float]":
    """Completed years."""
    before_birthday = moment.dt.month * 100 + moment.dt.day < birth.dt.month * 100 + birth.dt.day
    return (moment.dt.year - birth.dt.year - before_birthday).clip(upper=MAX_AGE).astype(float)
