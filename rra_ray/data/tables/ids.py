"""Matching the ids of one table with those of another."""

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from rra_ray.data.tables.cells import refuse_first
from rra_ray.data.tables.rows import Rows, as_ids

UNKNOWN, BLANK = -1, -2


class Ids:
    """Finds the ids of another table among those of the stays."""

    def __init__(self, ids: "pd.Series[str]") -> None:
        self._index = pd.Index(ids.to_numpy(object), dtype=object)
        self._loosely = set(map(_loose, self._index))

    def find(self, rows: Rows, column: str) -> NDArray[np.int64]:
        """Each row's position among the ids, or UNKNOWN, or BLANK."""
        return rows.parse(column, self._find)

    def _find(self, text: pa.StringArray) -> NDArray[np.int64]:
        ids = as_ids(text)
        found = np.where(ids == "", BLANK, self._index.get_indexer(pd.Index(ids, dtype=object)))
        near_miss = found == UNKNOWN
        near_miss[near_miss] = [_loose(id_) in self._loosely for id_ in ids[near_miss]]
        refuse_first(
            near_miss,
            "differs from an id of the stays only in leading zeros or letter case; "
            "write ids alike in every file",
        )
        return found


def refuse_lookalikes(rows: Rows, column: str) -> None:
    distinct = rows.ids(column).drop_duplicates()
    rows.refuse(
        distinct.map(_loose).duplicated().reindex(range(len(rows)), fill_value=False).to_numpy(),
        column,
        "differs from an earlier id only in leading zeros or letter case; write it one way",
    )


def _loose(id_: str) -> str:
    return id_.lstrip("0").casefold()
