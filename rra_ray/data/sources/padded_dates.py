"""Dates that a program gave one time of day, such as noon, so that they pass for times."""

import numpy as np
import pandas as pd

from rra_ray.config.cohort import Cohort
from rra_ray.data.cohort.merge import merged_ids
from rra_ray.data.tables.times import FEWEST_MIDNIGHTS
from rra_ray.errors import UserError

_WORDS = {"intime": "begins", "outtime": "ends"}
_MANY = 10


def review_padding(stays: pd.DataFrame, cohort: Cohort) -> list[str]:
    """Refuse them where they would join two stays, and otherwise give a note."""
    if "merge_gap" not in stays:
        return []
    offset = stays.get("utc_offset", pd.Timedelta(0))
    days = {role: _padded_days(stays[role] + offset) for role in _WORDS}
    both = all(days.values())
    padded = [role for role, count in days.items() if both or count >= FEWEST_MIDNIGHTS]
    if not padded:
        return []
    fault = f"Every ICU stay {' and '.join(map(_WORDS.__getitem__, padded))} at one time of day"
    rows = stays.sort_values(["intime", "outtime", "stay_id"])
    if both:
        whole = merged_ids(rows, cohort.merge_stays is not False)
    else:
        # A routine may fix one of the two times, but it makes no stays overlap.
        whole = merged_ids(rows.assign(merge_gap=np.timedelta64(-1, "s")), True)
    for row in rows.index[whole != rows["stay_id"]]:
        raise UserError(
            f"{fault}, so these look like dates without times. They cannot tell whether the stay "
            f"{rows['stay_id'][row]} continues {whole[row]} or is a return; export the times too."
        )
    note = f"{fault}. If these are dates without times, each window is out by up to a day."
    return [note] * (max(days.values()) >= _MANY)


def _padded_days(times: "pd.Series[pd.Timestamp]") -> int:
    """How many different ones there are, if all have one time of day; else 0."""
    times = times.dropna().drop_duplicates()
    clocks = (times - times.dt.normalize()).dt.total_seconds().unique()
    # Written in UTC, a local time moves by an hour in summer, perhaps across midnight.
    seasons = len(times) >= _MANY and len(clocks) == 2 and np.ptp(clocks) in (3600, 23 * 3600)
    return len(times) if len(clocks) == 1 or seasons else 0
