"""Which stay of the cohort a reading belongs to, and where in its window it falls."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rra_ray.data.grid import Integers, Window
from rra_ray.data.tables.ids import Ids


class Windows:
    def __init__(self, cohort: pd.DataFrame, source_rows: pd.DataFrame, window: Window) -> None:
        """`cohort` holds the kept stays by number; `source_rows`, all stays before merging."""
        intime, outtime = _seconds(cohort["intime"]), _seconds(cohort["outtime"])
        self.opens = outtime - window.seconds if window.from_discharge else intime
        self._first = np.maximum(intime, self.opens + window.from_discharge)
        self._last = np.minimum(outtime, self.opens + window.seconds)

        self.stay_ids = Ids(source_rows["stay_id"])
        self._number = pd.Index(cohort["stay_id"]).get_indexer(pd.Index(source_rows["whole_id"]))
        self.entry = _seconds(source_rows["intime"])
        patients = source_rows["patient_id"].drop_duplicates()
        self.patient_ids = Ids(patients)
        self._patient = pd.Index(patients).get_indexer(pd.Index(cohort["patient_id"]))
        self._by_patient = np.lexsort((self._first, self._patient))
        self._keys = _key(self._patient, self._first)[self._by_patient]

    def of_source_rows(self, row: Integers) -> Integers:
        """The number of each source row's stay, or -1 outside the cohort."""
        return np.where(row >= 0, self._number[row.clip(0)], -1)

    def of_patients(self, patient: Integers, time: Integers) -> Integers:
        """The number of the stay whose window each patient had last entered at `time`, or -1."""
        stay = self._by_patient[np.searchsorted(self._keys, _key(patient, time), "right") - 1]
        return np.where(self._patient[stay] == patient, stay, -1)

    def contain(self, stay: Integers, time: Integers) -> NDArray[np.bool_]:
        return (stay >= 0) & (time >= self._first[stay]) & (time <= self._last[stay])


def _seconds(times: "pd.Series[pd.Timestamp]") -> Integers:
    return times.to_numpy("datetime64[s]").view(np.int64)


def _key(patient: Integers, time: Integers) -> Integers:
    """Orders by patient, then by time; 39 bits of seconds span the years 1 to 9999."""
    return (patient << 39) + time
