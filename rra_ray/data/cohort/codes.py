"""Diagnosis codes: text, never numbers, and always with their ICD version."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rra_ray.config.cohort import Codes


def versioned(codes: "pd.Series[str]", versions: "pd.Series[str] | str") -> "pd.Series[str]":
    """`ICD9:4019` for 401.9; missing for an empty code."""
    bare = codes.str.replace(".", "").str.replace(" ", "").str.upper()
    return ("ICD" + versions + ":" + bare).where(bare != "")


def stays_with(codes: Codes, diagnoses: pd.DataFrame) -> "pd.Series[str]":
    ranges = [
        (f"ICD{version}:{entry.split('-')[0]}", f"ICD{version}:{entry.split('-')[-1]}")
        for version, entries in ((9, codes.icd9), (10, codes.icd10))
        for entry in entries
    ]
    matching = [
        code
        for code in diagnoses["code"].unique()
        if any(low <= code and code[: len(high)] <= high for low, high in ranges)
    ]
    return diagnoses["stay_id"][diagnoses["code"].isin(matching)]


def codes_by_stay(stay_ids: "pd.Series[str]", diagnoses: pd.DataFrame) -> "pd.Series[Any]":
    """A sorted list for each stay, without repeats."""
    owner, code, kept = (
        pa.array(text, pa.string()) for text in (diagnoses["stay_id"], diagnoses["code"], stay_ids)
    )
    pairs = pa.table({"stay": pc.index_in(owner, kept), "code": code}).drop_null()
    pairs = pairs.group_by(["stay", "code"]).aggregate([])
    pairs = pairs.sort_by([("stay", "ascending"), ("code", "ascending")])
    offsets = np.searchsorted(pairs["stay"], np.arange(len(stay_ids) + 1)).astype(np.int32)
    lists = pa.ListArray.from_arrays(offsets, pairs["code"].combine_chunks())
    return pd.Series(pd.arrays.ArrowExtensionArray(lists), stay_ids.index)
