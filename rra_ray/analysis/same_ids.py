"""Whether the ids that two datasets have in common name the same people."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import bdtr, bdtrc

from rra_ray.data.features import Array

_YEARS_APART = (1, 3, 10, 20, np.inf)
"""Patients age between two exports, by an unknown time."""
_NEIGHBOURS = np.r_[-25:0, 1:26]
_SIGNIFICANT = 0.001


@dataclass(frozen=True)
class CommonIds:
    counted: "pd.Index[str]"
    doubtful: "pd.Index[str]"
    """Too few, or too little described, to tell from coincidence."""


def plain_ids(ids: "pd.Series[str]") -> "pd.Series[str]":
    """Without padding or letter case."""
    ids = ids.str.lower().str.replace(r"\s+|\.0+$", "", regex=True)
    return ids.str.replace(r"(^|\D)0+(\d)", r"\1\2", regex=True)


def common_ids(own: pd.DataFrame, theirs: pd.DataFrame, column: str) -> CommonIds:
    """Both frames have plain ids in `column`, and may have `sex` and `age`."""
    own, theirs = _people(own, column), _people(theirs, column)
    places = np.flatnonzero(theirs.index.isin(own.index))
    ids = theirs.index[places]
    if ids.empty:
        return CommonIds(ids, ids)
    first, second = own.loc[ids].to_numpy(), theirs.to_numpy()
    agree = _agree(first, second[places])
    # Chance is judged on nearby ids, since in any hospital old record numbers go with old age.
    nearby = [_agree(first, second[(places + k) % len(second)]).mean(axis=1) for k in _NEIGHBOURS]
    chance = np.mean(nearby, axis=0).clip(1 / (len(ids) * len(_NEIGHBOURS)))
    p_values = bdtrc(agree.sum(axis=1) - 1, len(ids), chance)
    significant = p_values < _SIGNIFICANT / len(_YEARS_APART)
    if significant.any():
        agree, chance = agree[significant], chance[significant]
        excess = agree.mean(axis=1) - chance
        # Where most agree only by chance, only part of the dataset comes from the same hospital.
        mostly = (excess > (1 - chance) / 2).any()
        return CommonIds(ids if mostly else ids[agree[excess.argmax()]], ids[:0])
    plausible = agree[_YEARS_APART.index(20)]
    coincidence = bdtr(plausible.sum(), len(ids), 0.9) < 0.01
    return CommonIds(ids[:0], ids[:0] if coincidence else ids[plausible])


def _people(stays: pd.DataFrame, column: str) -> pd.DataFrame:
    """Sex and age as numbers, in numerical order of id."""
    stays = stays.reindex(columns=[column, "sex", "age"])
    stays["sex"] = stays["sex"].map({"F": 0, "M": 1})
    stays["age"] = pd.to_numeric(stays["age"], errors="coerce")
    people = stays.groupby(column).first().astype(float)
    return people.sort_index(key=lambda ids: ids.str.len(), kind="stable")


def _agree(first: Array, second: Array) -> Array:
    """A row for each allowed gap in age. What is unknown does not disagree."""
    sex, age = np.nan_to_num(np.abs(first - second)).T
    return np.asarray((sex == 0) & (age <= np.array(_YEARS_APART)[:, None]))
