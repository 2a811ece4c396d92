"""When stays took place, as far as a source tells it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rra_ray.errors import UserError


@dataclass(frozen=True)
class Periods:
    """Each stay's, as a number that rises with time; NaN where it is unknown."""

    of_stay: "pd.Series[float]"
    since: Callable[[int], str]
    """The words for a period and those after it."""
    earliest: "pd.Series[float] | None" = None
    latest: "pd.Series[float] | None" = None
    """The bounds of a stay's own time, where its period is only its patient's."""


def periods(stays: pd.DataFrame) -> Periods:
    if "anchor_year_group" in stays and "anchor_year" in stays:
        # The group holds the patient's anchor year, and a stay may come many years after that.
        years = stays["anchor_year_group"].str.extract(r"(\d{4})\D+(\d{4})").astype(float)
        later = stays["intime"].dt.year - stays["anchor_year"].astype(float)
        words = "patients whose anchor_year_group begins in {} or later"
        return Periods(years[0], words.format, years[0] + later, years[1] + later)
    systems = stays.get("dbsource", pd.Series()).astype("str").str.lower()
    if (system := systems.map({"carevue": 0.0, "metavision": 1.0})).notna().any():
        return Periods(system, lambda _: "stays charted in MetaVision, which replaced CareVue")
    if (stays["timeline"] != stays["patient_id"]).any():
        if "discharge_year" in stays:
            return Periods(stays["discharge_year"], "hospital discharges of {} or later".format)
        raise UserError(
            "A split by time needs dates or, in eICU, the column hospitaldischargeyear, and this "
            "source has neither."
        )
    local = stays["intime"] + stays.get("utc_offset", pd.Timedelta(0))
    if local.max() > pd.Timestamp.now() + pd.Timedelta(days=1):
        raise UserError(
            f"A split by time needs real dates, and these reach the year {local.max().year}, so "
            "they are shifted. MIMIC-IV needs the column anchor_year_group for it, and MIMIC-III "
            "dbsource."
        )
    days = (local - np.datetime64(0, "s")).dt.days.astype(float)
    return Periods(days, lambda day: f"ICU admissions from {np.datetime64(day, 'D')} on")
