"""The columns by which stays are described and grouped."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from rra_ray.data.features import Array
from rra_ray.data.folds import INDEX_COLUMNS
from rra_ray.data.manifest import Manifest

AGE_BAND = "age band"
_AGE_EDGES = (-np.inf, 45, 65, 80, np.inf)
_NOT_RECORDED = "Not recorded"
_SEXES = {"F": "Female", "M": "Male"}
_OUTCOMES = {"return": "ICU return", "death": "death"}


def described_columns(manifest: Manifest) -> list[str]:
    static = (feature.name for feature in manifest.static)
    known = dict.fromkeys([*static, *manifest.scores])
    return [*INDEX_COLUMNS, "outcome", *known, *manifest.subgroups]


def numbers(stays: pd.DataFrame) -> pd.DataFrame:
    return _attributes(stays).select_dtypes("number").drop(columns=flags(stays))


def flags(stays: pd.DataFrame) -> list[str]:
    """The numbers that are 0 or 1, as a comorbidity is. Their quartiles would say nothing."""
    values = _attributes(stays).select_dtypes("number")
    return [str(name) for name in values if set(values[name].dropna().unique()) == {0, 1}]


def groupings(stays: pd.DataFrame) -> dict[str, "pd.Series[str]"]:
    texts = _attributes(stays).select_dtypes(exclude="number")
    found = {str(name): texts[name].fillna(_NOT_RECORDED) for name in texts}
    found |= {
        name: stays[name].map({0: "No", 1: "Yes"}).fillna(_NOT_RECORDED) for name in flags(stays)
    }
    if "sex" in found:
        found["sex"] = found["sex"].replace(_SEXES)
    if "age" in numbers(stays):
        names = [_span_words(band, band) for band in range(len(_AGE_EDGES) - 1)]
        bands = pd.cut(stays["age"], list(_AGE_EDGES), right=False, labels=names)
        found = {AGE_BAND: bands.cat.add_categories(_NOT_RECORDED).fillna(_NOT_RECORDED)} | found
    return found


def named_by_age(stays: pd.DataFrame, groups: Iterable[Array]) -> dict[str, Array]:
    """Groups of whole bands, youngest first, under names such as "Under 65"."""
    band_of = np.searchsorted(_AGE_EDGES[1:], stays["age"].to_numpy(float), "right")
    named = {}
    for rows in sorted(groups, key=lambda rows: band_of[rows].min()):
        bands = np.unique(band_of[rows]).tolist()
        known = [band for band in bands if band < len(_AGE_EDGES) - 1]
        firsts = [band for band in known if band - 1 not in known]
        lasts = [band for band in known if band + 1 not in known]
        words = [*map(_span_words, firsts, lasts), *[_NOT_RECORDED] * (known != bands)]
        named[" or ".join(words).capitalize()] = rows
    return named


def outcome_kinds(positives: pd.DataFrame) -> "pd.Series[str]":
    return positives.reindex(columns=["outcome"])["outcome"].map(_OUTCOMES).fillna("not recorded")


def _span_words(first: int, last: int) -> str:
    low, high = _AGE_EDGES[first], _AGE_EDGES[last + 1]
    if np.isinf(low):
        return "Recorded" if np.isinf(high) else f"Under {high}"
    return f"{low} and over" if np.isinf(high) else f"{low} to {high - 1}"


def _attributes(stays: pd.DataFrame) -> pd.DataFrame:
    return stays.drop(columns=[*INDEX_COLUMNS, "outcome"], errors="ignore")
