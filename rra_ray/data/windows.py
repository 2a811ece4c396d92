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
        self.first = np.maximum(intime, self.opens + window.from_discharge)
        self.last = np.minimum(outtime, self.opens + window.seconds)

        self.stay_ids = Ids(source_rows["stay_id"])
        self._number = pd.Index(cohort["stay_id"]).get_indexer(pd.Index(source_rows["whole_id"]))
        self.entry = _seconds(source_rows["intime"])
        hospitals = source_rows.reindex(columns=["hospital"])["hospital"]
        self.hospital_of_row = pd.factorize(hospitals, use_na_sentinel=False)[0]
        self.hospital = np.zeros(len(cohort), np.int64)
        self.hospital[self._number[self._number >= 0]] = self.hospital_of_row[self._number >= 0]
        patients = source_rows["patient_id"].drop_duplicates()
        self.patient_ids = Ids(patients)
        self._patient = pd.Index(patients).get_indexer(pd.Index(cohort["patient_id"]))
        self._by_patient = np.lexsort((self.first, self._patient))
        self._keys = _key(self._patient, self.first)[self._by_patient]
        order, ends = self._by_patient, _key(self._patient, self.last)[self._by_patient]
        overlaps = np.maximum.accumulate(ends)[:-1] >= self._keys[1:]
        self._before = np.full(len(cohort), -1)
        """The patient's previous window, where that or an earlier one is open as this one opens."""
        self._before[order[1:][overlaps]] = order[:-1][overlaps]

    def of_source_rows(self, row: Integers) -> Integers:
        """The number of each source row's stay, or -1 outside the cohort."""
        return np.where(row >= 0, self._number[row.clip(0)], -1)

    def of_patients(self, patient: Integers, time: Integers, lead: Integers) -> Integers:
        """The stay whose window holds each time or, given a `lead`, is the next to open; or -1."""
        stay = self._nearest(patient, time, -1)
        early = (lead > 0) & ~self.contain(stay, time)
        stay[early] = self._nearest(patient[early], time[early], 0)
        return stay

    def overlapping(
        self, stay: Integers, time: Integers, lead: Integers
    ) -> tuple[Integers, Integers]:
        """For stays found by patient, the earlier windows that hold a time too: rows and stays."""
        row = np.arange(len(stay))
        rows, stays = [row[:0]], [stay[:0]]
        while (further := (stay >= 0) & (self._before[stay] >= 0)).any():
            row, stay = row[further], self._before[stay[further]]
            holds = self.contain(stay, time[row], lead[row])
            rows.append(row[holds])
            stays.append(stay[holds])
        return np.concatenate(rows), np.concatenate(stays)

    def contain(
        self, stay: Integers, time: Integers, lead: Integers | int = 0
    ) -> NDArray[np.bool_]:
        """Whether each time is in its stay's window, or at most `lead` seconds before it."""
        return (stay >= 0) & (time >= self.first[stay] - lead) & (time <= self.last[stay])

    def _nearest(self, patient: Integers, time: Integers, step: int) -> Integers:
        """With a `step` of -1 the window that opened last, and with 0 the next."""
        after = np.searchsorted(self._keys, _key(patient, time), "right")
        stay = self._by_patient.take(after + step, mode="clip")
        return np.where(self._patient[stay] == patient, stay, -1)


def _seconds(times: "pd.Series[pd.Timestamp]") -> Integers:
    return times.to_numpy("datetime64[s]").view(np.int64)


def _key(patient: Integers, time: Integers) -> Integers:
    """Orders by patient, then by time; 39 bits of seconds span the years 1 to 9999."""
    return (patient << 39) + time
