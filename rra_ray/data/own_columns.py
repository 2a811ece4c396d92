"""A user's own columns, as covariates that models see or as subgroups that they do not."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from rra_ray.data.channels import RESERVED_CHANNELS
from rra_ray.data.schema import StaticFeature
from rra_ray.data.tables.cells import BLANK_TEXTS
from rra_ray.data.tables.rows import Rows, fold
from rra_ray.errors import UserError

MAX_CATEGORIES = 100
_BOUND = r"[<>≤≥~]=?\s*-?[.,]?\d"
_UNIT = r"%|°.?|[^\d\s]*/\S+|[mk]g|[cm]m|ml|mmhg|kpa|lbs?|bpm|y|yrs?|years?|days?|h|hours?|min"
_QUANTITY = rf"[$€£]\s*[\d.,]+|-?[\d.,]+\s*({_UNIT}|[$€£])|-?\d+[.,]\d+\s*[^\d.,]+"
"""A number with its unit. 3a and 4 West are not such."""
_GRADE = r"\d[abce]\d?"
"""Such as stage 3a or ASA 3E, beside which 1 and 2 are grades too."""


def dataset_name(column: str) -> str:
    """`apache_ii` for the column `APACHE II`."""
    return re.sub(r"[\W_]+", "_", fold([column])[0].as_py()).strip("_")


def check_channel_name(name: str, taken: Collection[str], origin: object) -> None:
    if name in taken or name in RESERVED_CHANNELS or name != dataset_name(name):
        raise UserError(
            f"{origin}: the new channel {name!r} needs an unused name of lower-case letters, "
            "digits and underscores."
        )


def read_categories(rows: Rows, column: str, usual: Sequence[str] = ()) -> "pd.Series[str]":
    """Texts that differ only in case or spacing become one: the usual or commonest spelling."""
    written, filled = _written(rows, column), rows.filled(column, BLANK_TEXTS)
    # Beside a plus, or alone, a minus is a result.
    kept = written.isin(["-"] if (written == "+").any() or not filled.any() else []) | filled
    text = written.where(kept, "")
    if blanks := sorted(set(written[~kept]) - {""}):
        rows.reading.notes.append(
            f"In {column}, {', '.join(map(repr, blanks))} is read as a blank; "
            "give it another name if it is a category."
        )
    rarest_first = text.value_counts().sort_index().sort_values(kind="stable").index
    texts = [*rarest_first, *usual]
    keys = dict(zip(texts, fold(texts).to_pylist(), strict=True))
    spellings = {keys[cell]: cell for cell in texts if cell}
    return text.map(keys).map(spellings).astype("string")


def categorical(name: str, values: "pd.Series[str]", rows: Rows) -> StaticFeature:
    categories = sorted(values.dropna().unique())
    if len(categories) > MAX_CATEGORIES:
        raise UserError(
            f"{rows.reading.path}: {name} has {len(categories):,} different texts, and a model's "
            f"input takes at most {MAX_CATEGORIES}. Group them, or leave the column out."
        )
    return StaticFeature(name=name, categories=tuple(categories))


def read_own_columns(
    rows: Rows,
    covariates: Sequence[str],
    subgroups: Sequence[str],
    taken: Collection[str],
    to_score: bool = False,
) -> tuple[pd.DataFrame, tuple[StaticFeature, ...]]:
    """The columns under their dataset names, and the covariates among them."""
    frame = pd.DataFrame(index=range(len(rows)))
    features = []
    for column in [*covariates, *subgroups]:
        name = dataset_name(column)
        if not name or name in taken or name in frame:
            raise UserError(
                f"{rows.reading.path}: the dataset cannot take a column {column!r}, since it has "
                "one of that name; rename it."
            )
        if column in covariates and _is_numeric(rows, column, to_score):
            frame[name] = rows.numbers(column)
            features.append(StaticFeature(name=name))
        else:
            frame[name] = read_categories(rows, column)
            features += [categorical(name, frame[name], rows)] if column in covariates else []
    return frame, tuple(features)


def _is_numeric(rows: Rows, column: str, to_score: bool) -> bool:
    """Among numbers, a stray text is a mistake to report, not a reason to make categories."""
    values = rows.numbers_or_texts(column)
    number, word = np.isfinite(values), np.isinf(values)
    if number.any() and not (word.any() or to_score):
        return True
    written = _written(rows, column).str.lower()
    quantity = word & written.str.fullmatch(_QUANTITY).to_numpy()
    bound = word & written.str.match(_BOUND).to_numpy()
    # Bounds without a number among them are bands, such as <65 and >=65.
    exact = number | (quantity & ~bound)
    amount = exact | (bound & exact.any())
    # The model that will score these knows their type, so keep what numbers would lose.
    lossy = (word | written.str.fullmatch(r"0\d+|none")).any() and not (amount & word).any()
    if to_score and lossy and written.nunique() <= MAX_CATEGORIES:
        return False
    if not amount.any():
        return not (word.any() or written.isin(["none", "-"]).any())
    graded = word.any() and written[word].str.fullmatch(_GRADE).all() and values[number].max() < 10
    if (graded or amount.sum() < (word & ~amount).sum()) and (values[number] % 1 == 0).all():
        return False
    rows.refuse(
        word,
        column,
        "is not a number, in a column of amounts. Write bare numbers, or if these are categories, "
        "begin each with a letter; for a model that learned them as they are, give the column as "
        "a subgroup",
    )
    return True


def _written(rows: Rows, column: str) -> "pd.Series[str]":
    return pd.Series(rows.parse(column, np.array), dtype="str").str.normalize("NFC")
