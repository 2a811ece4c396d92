"""The labels of `--labels`, for the stays of any source."""

from dataclasses import replace

import pandas as pd

from rra_ray.config.cohort import LabelChoice
from rra_ray.data.database import one_row_each
from rra_ray.data.draft import Draft, Part
from rra_ray.data.manifest import FlowStep
from rra_ray.data.tables.file import TableFile, locate_table
from rra_ray.data.tables.ids import Ids
from rra_ray.errors import UserError

LISTED = "With a label in the label file"


class LabelFile:
    """Read before the source is, so that a fault in this small file costs no long scan."""

    def __init__(self, table: object, meaning: str) -> None:
        self._path, self.meaning = locate_table(table, "labels"), meaning
        self._rows = rows = TableFile(self._path, ["stay_id", "label"]).read()
        listed = pd.DataFrame({"stay_id": rows.ids("stay_id"), "label": rows.flags("label")})
        self._listed = one_row_each(listed, "stay_id", rows, "stay_id").dropna()
        if self._listed.empty:
            raise UserError(f"{self._path} has a header and no labels.")

    def label(self, stays: pd.DataFrame, everyone: pd.DataFrame) -> pd.DataFrame:
        """The listed of `stays`; `everyone` has each id of the source, and its `whole_id`."""
        self._refuse_unknown(everyone["stay_id"])
        listed = self._listed.merge(everyone[["stay_id", "whole_id"]], on="stay_id")
        listed = listed[listed["whole_id"].isin(stays["stay_id"])]
        by_stay = listed.groupby("whole_id")["label"]
        rivals = listed[by_stay.transform("nunique") > 1]
        for _, parts in rivals.groupby("whole_id"):
            raise UserError(
                f"{self._path}: {', '.join(parts['stay_id'])} are one ICU stay with transfers, but "
                "their labels differ. Give its parts one label, or list only one part. Stays "
                f"with this fault: {rivals['whole_id'].nunique():,}."
            )
        return _labelled(stays, by_stay.max())

    def label_draft(self, draft: Draft) -> tuple[Draft, list[str]]:
        """For a source that gives a finished draft. Also gives the ids that are left out."""
        labels = self._listed.set_index("stay_id")["label"]
        ids, parts = [], []
        for part in draft.parts:
            ids.append(part.stays["stay_id"])
            if (listed := ids[-1].isin(labels.index).to_numpy()).any():
                parts.append(Part(_labelled(part.stays, labels), part.grid_CNT[:, listed]))
        known = pd.concat(ids)
        self._refuse_unknown(known)
        flow = (*draft.flow, FlowStep(rule=LISTED, stays=len(labels)))
        unlisted = known[~known.isin(labels.index)].tolist()
        return replace(draft, label=self.meaning, parts=parts, flow=flow), unlisted

    def count_among(self, ids: "pd.Series[str]") -> int:
        return int(ids.isin(self._listed["stay_id"]).sum())

    def _refuse_unknown(self, ids: "pd.Series[str]") -> None:
        unknown = Ids(ids).find(self._rows, "stay_id") < 0
        others = f", nor are {unknown.sum() - 1:,} more rows" * int(unknown.sum() > 1)
        self._rows.refuse(unknown, "stay_id", f"is not a stay of this source{others}")


def has_prediction_times(choice: LabelChoice) -> bool:
    """Whether the labels are those of MEDS, by subject and time."""
    if not choice.labels:
        return False
    keys = ["prediction_time", "boolean_value"]
    return bool(TableFile(locate_table(choice.labels, "labels"), [], keys).columns)


def open_labels(choice: LabelChoice, takes_times: bool = False) -> LabelFile | None:
    """None too for a file of prediction times, which a source that takes them reads itself."""
    if choice.labels and choice.label_meaning:
        timed = takes_times and has_prediction_times(choice)
        return None if timed else LabelFile(choice.labels, choice.label_meaning)
    if choice.labels:
        raise UserError(
            "--labels needs --label-meaning (label_meaning in a cohort file): what a 1 means, in "
            "the few words that every output will quote."
        )
    if choice.label_meaning:
        raise UserError("--label-meaning describes the file of --labels, and none is given.")
    return None


def _labelled(stays: pd.DataFrame, labels: "pd.Series[float]") -> pd.DataFrame:
    stays = stays[stays["stay_id"].isin(labels.index)]
    return stays.assign(label=stays["stay_id"].map(labels), outcome=None)
