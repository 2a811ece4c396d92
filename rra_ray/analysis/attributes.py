"""The columns by which stays are described and grouped."""

import numpy as np
import pandas as pd

from rra_ray.data.folds import INDEX_COLUMNS
from rra_ray.data.manifest import Manifest

_AGE_BANDS = {"Under 45": -np.inf, "45 to 64": 45, "65 to 79": 65, "80 and over": 80}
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
        edges = [*_AGE_BANDS.values(), np.inf]
        bands = pd.cut(stays["age"], edges, right=False, labels=list(_AGE_BANDS))
        found = {"age band": bands.cat.add_categories(_NOT_RECORDED).fillna(_NOT_RECORDED)} | found
    return found


def outcome_kinds(positives: pd.DataFrame) -> "pd.Series[str]":
    return positives.reindex(columns=["outcome"])["outcome"].map(_OUTCOMES).fillna("not recorded")


def _attributes(stays: pd.DataFrame) -> pd.DataFrame:
    return stays.drop(columns=[*INDEX_COLUMNS, "outcome"], errors="ignore")
