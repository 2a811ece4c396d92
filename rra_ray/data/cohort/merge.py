"""Joining the rows that are one stay, split by a transfer."""

import pandas as pd

from rra_ray.errors import UserError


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
    if "label" in stays:
        _refuse_rival_labels(stays)
    # An export may say how the admission ended in the last row alone.
    last_words = ["hospital_discharge", "hospice", "died_in_hospital", "outcome_known", "label"]
    ends = stays.filter(["outtime", *last_words])
    stays = stays.copy()
    stays[ends.columns] = ends.groupby(stays["whole_id"]).transform("max")
    open_ended = ends["outtime"].isna().groupby(stays["whole_id"]).transform("any")
    stays["outtime"] = stays["outtime"].mask(open_ended)
    return stays[stays["stay_id"] == stays["whole_id"]]


def _refuse_rival_labels(stays: pd.DataFrame) -> None:
    rivals = stays[stays.groupby("whole_id")["label"].transform("nunique") > 1]
    if len(rivals):
        ids = rivals["stay_id"][rivals["whole_id"] == rivals["whole_id"].iloc[0]]
        raise UserError(
            f"The rows {', '.join(ids)} are one ICU stay with transfers, but their labels differ. "
            "Label the last row alone, or set `transfer_minutes: never` to keep every row apart."
        )
