"""A user's own columns, as covariates that models see or as subgroups that they do not."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from rra_ray.data.schema import StaticFeature
from rra_ray.data.tables.cells import BLANK_TEXTS
from rra_ray.data.tables.rows import Rows, fold
from rra_ray.errors import UserError

MAX_CATEGORIES = 100


def dataset_name(column: str) -> str:
    """`apache_ii` for the column `APACHE II`."""
    return re.sub(r"[\W_]+", "_", fold([column])[0].as_py()).strip("_")


def read_categories(rows: Rows, column: str, usual: Sequence[str] = ()) -> "pd.Series[str]":
    """Texts that differ only in case or spacing become one: the usual or commonest spelling."""
    written = pd.Series(rows.parse(column, np.array), dtype="str").str.normalize("NFC")
    # Beside a plus, a minus is a result.
    signs = written.isin(["-"] if (written == "+").any() else [])
    kept = signs | rows.filled(column, BLANK_TEXTS)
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
    if not 0 < len(categories) <= MAX_CATEGORIES:
        raise UserError(
            f"{rows.reading.path}: {name} has {len(categories):,} different texts, and a model's "
            f"input takes 1 to {MAX_CATEGORIES}. Group them, or leave the column out."
        )
    return StaticFeature(name=name, categories=tuple(categories))


def read_own_columns(
    rows: Rows, covariates: Sequence[str], subgroups: Sequence[str], taken: Collection[str]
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
        if column in covariates and _mostly_numbers(rows, column):
            frame[name] = rows.numbers(column)
            features.append(StaticFeature(name=name))
        else:
            frame[name] = read_categories(rows, column)
            features += [categorical(name, frame[name], rows)] if column in covariates else []
    return frame, tuple(features)


def _mostly_numbers(rows: Rows, column: str) -> bool:
    """If so, a stray text is a mistake to report, not a reason to make categories of numbers."""
    values = rows.numbers_or_texts(column)
    return bool(np.isfinite(values).sum() >= np.isinf(values).sum())
