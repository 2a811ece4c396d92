"""Two open datasets as the arguments of `rra_ray.from_arrays`.

    rra_ray.from_arrays(**sepsis("training_setA.tar.gz"), out="sepsis")
    rra_ray.from_arrays(**diabetes("diabetic_data.csv.gz"), out="diabetes")

docs/arrays.md says where each comes from, and whom to credit.
"""

import tarfile
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

HOURS, CHANNELS = 24, 34
DEATH_OR_HOSPICE = [11, 13, 14, 19, 20, 21]


def sepsis(archive: str | Path, limit: int | None = None) -> dict[str, Any]:
    """Sepsis after the first day, from the first `limit` records of PhysioNet's 2019 challenge."""
    ids, series, static, labels = [], [], [], []
    with tarfile.open(archive) as files:
        for member in islice((m for m in files if m.name.endswith(".psv")), limit):
            header, *lines = files.extractfile(member).read().decode().splitlines()
            names, rows = header.split("|"), np.loadtxt(lines, "float32", delimiter="|", ndmin=2)
            septic = rows[:, names.index("SepsisLabel")]
            if len(rows) > HOURS and not septic[:HOURS].any():
                ids.append(Path(member.name).stem)
                series.append(rows[:HOURS, :CHANNELS])
                static.append(rows[0])
                labels.append(septic.max())
    known = ["Age", "Gender", "Unit1", "Unit2", "HospAdmTime"]
    return {
        "series": np.stack(series),
        "labels": labels,
        "channels": names[:CHANNELS],
        "static": pd.DataFrame(np.stack(static), columns=names)[known],
        "stay_ids": ids,
        "label_meaning": "sepsis after the first 24 hours",
    }


def diabetes(file: str | Path, limit: int | None = None) -> dict[str, Any]:
    """Readmission, from the first `limit` rows of Diabetes 130-US Hospitals. It has no series."""
    stays = pd.read_csv(file, nrows=limit, na_values="?", keep_default_na=False, low_memory=False)
    stays = stays[~stays["discharge_disposition_id"].isin(DEATH_OR_HOSPICE)]
    static = stays.drop(columns=["encounter_id", "patient_nbr", "readmitted"])
    for name in static.filter(regex="_id$"):
        static[name] = static[name].astype("category")
    for name in static.filter(regex="^diag_"):
        static[name] = static[name].astype("string").str.extract(r"^(\d\d)\d")[0].fillna("other")
    return {
        "series": None,
        "labels": stays["readmitted"] == "<30",
        "static": static,
        "stay_ids": stays["encounter_id"],
        "patient_ids": stays["patient_nbr"],
        "label_meaning": "hospital readmission within 30 days",
    }
