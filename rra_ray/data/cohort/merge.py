"""Joining the rows that are one stay, split by a transfer."""

import pandas as pd


def merged_ids(stays: pd.DataFrame, across_breaks: bool) -> "pd.Series[str]":
    """For each of `stays`, which are in time order, the id of the first row of its whole stay."""
    admission = [stays[key] for key in ("timeline", "admission_id") if key in stays]
    outtime = stays["outtime"].groupby(admission)
    # Where the row before has no end, the break has no length and nothing is joined.
    left = outtime.cummax().groupby(admission).shift()
    continues = stays["intime"] - left <= (stays["merge_gap"] if across_breaks else pd.Timedelta(0))
    return stays["stay_id"].mask(continues).groupby(admission).ffill()


def merge(stays: pd.DataFrame) -> pd.DataFrame:
    """One row for each `whole_id`: its first, with the latest end, or none if any is missing."""
    end = stays["outtime"].groupby(stays["whole_id"]).transform("max")
    open_ended = stays["outtime"].isna().groupby(stays["whole_id"]).transform("any")
    return stays.assign(outtime=end.mask(open_ended))[stays["stay_id"] == stays["whole_id"]]
