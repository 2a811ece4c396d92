"""Diagnosis codes: text, never numbers, and always with their ICD version."""

import pandas as pd

from rra_ray.config.cohort import Codes


def versioned(codes: "pd.Series[str]", versions: "pd.Series[str] | str") -> "pd.Series[str]":
    """`ICD9:4019` for 401.9; missing for an empty code."""
    bare = codes.str.replace(r"[.\s]", "", regex=True).str.upper()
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


def codes_by_stay(stay_ids: "pd.Series[str]", diagnoses: pd.DataFrame) -> list[list[str]]:
    codes: dict[str, set[str]] = {stay: set() for stay in stay_ids.tolist()}
    for stay, code in zip(diagnoses["stay_id"].tolist(), diagnoses["code"].tolist(), strict=True):
        if stay in codes:
            codes[stay].add(code)
    return [sorted(found) for found in codes.values()]
