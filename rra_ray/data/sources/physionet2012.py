"""The PhysioNet 2012 challenge: the first 48 hours of a stay, labelled by in-hospital death."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rra_ray.data.channels import VARIABLES, choose_channels
from rra_ray.data.database import Recorder
from rra_ray.data.demographics import AGE, MAX_AGE, SEX
from rra_ray.data.derived import Derived
from rra_ray.data.draft import Draft
from rra_ray.data.grid import HourlyGrid, Window
from rra_ray.data.history import categorise
from rra_ray.data.manifest import FlowStep
from rra_ray.data.request import Progress, Request
from rra_ray.data.sources.physionet_release import download, find_sets, read_records
from rra_ray.errors import UserError

RECORDED_HOURS = 48
_CHANNEL_OF = {
    **dict.fromkeys(["DiasABP", "NIDiasABP"], "diastolic_bp"),
    **dict.fromkeys(["MAP", "NIMAP"], "mean_bp"),
    **dict.fromkeys(["SysABP", "NISysABP"], "systolic_bp"),
    **{
        name: name.lower()
        for name in (
            *("Albumin", "ALP", "ALT", "AST", "Bilirubin", "BUN", "Cholesterol", "Creatinine"),
            *("FiO2", "Glucose", "Height", "Lactate", "PaCO2", "PaO2", "pH", "Platelets"),
            *("Urine", "WBC", "Weight"),
        )
    },
    "GCS": "gcs_total",
    "HCO3": "bicarbonate",
    "HCT": "hematocrit",
    "HR": "heart_rate",
    "K": "potassium",
    "MechVent": "ventilated",
    "Mg": "magnesium",
    "Na": "sodium",
    "RespRate": "respiratory_rate",
    "SaO2": "oxygen_saturation",
    "Temp": "temperature",
    "TroponinI": "troponin_i",
    "TroponinT": "troponin_t",
}
_UNITS = {1: "coronary care", 2: "cardiac surgery", 3: "medical", 4: "surgical"}
_LINE = (
    r"^(?P<hour>\d{1,4}):(?P<minute>\d\d),(?P<parameter>[^,]*),"
    r"(?P<value>-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)$"
)
_SKIPPED_LINE = r"^$|Time,Parameter,Value$|^[\d:]*,,"


def read_physionet2012(request: Request, scratch: IO[bytes]) -> Draft:
    window = Window(request.hours or RECORDED_HOURS, from_discharge=False)
    if window.hours > RECORDED_HOURS:
        raise UserError(f"hours is {window.hours}, but PhysioNet 2012 records only the first 48.")
    names = choose_channels(request.channels or ["rra"], set(_CHANNEL_OF.values()))
    recorders: dict[str, Recorder] = {
        # Every stay of the challenge outlasts its record.
        "icu_hours": lambda stays: pd.Series(window.hours, stays.index),
        "unit_type": lambda stays: categorise("unit_type", stays["unit"]),
    }
    variables = {name: VARIABLES[name] for name in _CHANNEL_OF.values()}
    own = {AGE.name: AGE, SEX.name: SEX} | request.extra_columns
    derived = Derived(request, window, recorders, variables, own)
    grid = HourlyGrid([variables[name] for name in names], window, scratch, derived.hidden)
    if request.path:
        stays, rows = _read_sets(request.path, request.progress)
    else:
        with TemporaryDirectory() as folder:
            download(Path(folder), request.progress)
            stays, rows = _read_sets(Path(folder), request.progress)

    def descriptor(name: str) -> "pd.Series[float]":
        return rows[rows["parameter"] == name].groupby("stay")["value"].first()

    stays["age"] = descriptor("Age").clip(upper=MAX_AGE)
    stays["sex"] = descriptor("Gender").map({0: "F", 1: "M"})
    stays["unit"] = descriptor("ICUType").map(_UNITS)
    read = {*names, *(variable.name for variable in derived.hidden)}
    positions = {key: grid.positions[name] for key, name in _CHANNEL_OF.items() if name in read}
    rows["channel"] = rows["parameter"].map(positions).astype(float)
    readings = rows[rows["channel"].notna() & (rows["second"] <= window.seconds)]
    stay, channel, second = readings[["stay", "channel", "second"]].to_numpy(np.int64).T
    grid.add(stay, channel, second, readings["value"].to_numpy())
    stays = derived.added_to(stays, derived.history(stays), grid)
    return Draft(
        source=request.source,
        label="in-hospital death",
        recipe={"sets": sorted(set(stays["set"])), "hours": window.hours},
        hours=window.hours,
        static=(AGE, SEX, *derived.static),
        scores=derived.scores,
        notes=derived.notes,
        channels=grid.channels,
        subgroups=("unit", "set"),
        flow=(FlowStep(rule="Records", stays=len(stays)),),
        implausible=grid.implausible,
        parts=grid.parts(stays),
    )


def _read_sets(path: Path, progress: Progress) -> tuple[pd.DataFrame, pd.DataFrame]:
    sets = find_sets(path)
    found: list[pd.DataFrame] = []
    for letter, (records_path, outcomes_path) in sets.items():
        progress("Reading records", len(found), len(sets))
        records, labels = read_records(records_path), _read_labels(outcomes_path)
        if unpaired := sorted(records.keys() ^ labels.keys()):
            lacking = outcomes_path if unpaired[0] in records else records_path
            raise UserError(f"{lacking} lacks record {unpaired[0]}; download it again.")
        stays = pd.DataFrame({"stay_id": records.keys(), "text": records.values(), "set": letter})
        found.append(stays.assign(label=stays["stay_id"].map(labels), file=str(records_path)))
    stays = pd.concat(found).sort_values("stay_id", ignore_index=True)
    if stays.empty or stays["stay_id"].duplicated().any():
        raise UserError(f"The sets in {path} are empty or share records; download them again.")
    stays["patient_id"] = stays["stay_id"]
    stays["outcome"] = stays["label"].map({1: "death"})
    rows = _parse_records(stays)
    progress("Reading records", len(sets), len(sets))
    return stays.drop(columns=["text", "file"]), rows


def _read_labels(path: Path) -> dict[str, int]:
    # Survival and Length_of_stay give the label away, so they are never read.
    try:
        table = pd.read_csv(path, usecols=["RecordID", "In-hospital_death"], dtype=int)
    except ValueError as error:
        raise UserError(f"{path} is not an Outcomes file of the release: {error}") from None
    if not table["In-hospital_death"].isin([0, 1]).all():
        raise UserError(f"{path} has an In-hospital_death that is neither 0 nor 1.")
    return dict(zip(table["RecordID"].astype(str), table["In-hospital_death"], strict=True))


def _parse_records(stays: pd.DataFrame) -> pd.DataFrame:
    texts = pa.array([text.decode(errors="replace") for text in stays["text"]])
    lines_by_stay = pc.split_pattern(texts, "\n")
    lines = pc.ascii_trim_whitespace(lines_by_stay.flatten())
    stay = pc.list_parent_indices(lines_by_stay).to_numpy()
    fields = pc.extract_regex(lines, _LINE)
    parsed = fields.is_valid().to_numpy(zero_copy_only=False)
    others = np.flatnonzero(~parsed)
    skipped = pc.match_substring_regex(lines.take(others), _SKIPPED_LINE)
    for line in others[~skipped.to_numpy(zero_copy_only=False)][:1]:
        record = stays.iloc[stay[line]]
        raise UserError(
            f"{record['file']}, record {record['stay_id']}, line "
            f"{line - np.searchsorted(stay, stay[line]) + 1}: {lines[line].as_py()!r} "
            "is not `HH:MM,Parameter,Value`."
        )
    hour, minute, parameter, value = fields.drop_null().flatten()
    rows = pd.DataFrame(
        {
            "stay": stay[parsed],
            "second": (hour.cast("int64").to_numpy() * 60 + minute.cast("int64").to_numpy()) * 60,
            "parameter": parameter.dictionary_encode().to_pandas(),
            "value": value.cast("float64").to_numpy(),
        }
    )
    return rows[rows["value"] != -1].copy()
