"""From arrays to a dataset on disk."""

from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rra_ray.config.cohort import LabelChoice
from rra_ray.config.split import SplitChoice
from rra_ray.data.arrays import arguments
from rra_ray.data.arrays.stays import ArrayStays, read_arrays
from rra_ray.data.dataset import Dataset
from rra_ray.data.destination import store_dataset
from rra_ray.data.draft import STAYS_PER_PART, Draft, Part
from rra_ray.data.manifest import FlowStep
from rra_ray.data.own_columns import MAX_CATEGORIES
from rra_ray.data.request import silent
from rra_ray.data.schema import Channel, StaticFeature
from rra_ray.data.sources.registry import ARRAYS
from rra_ray.data.split import Division, assign_splits, divide
from rra_ray.data.writer import write_dataset
from rra_ray.errors import UserError

_CELLS_PER_PART = 15_000_000
_READINGS_PER_MEDIAN = 1_000
_SAMPLED_STAYS = 5_000


def from_arrays(
    series: Any,
    labels: Any = None,
    *,
    out: str | Path,
    label_meaning: str | None = None,
    channels: Sequence[str] | Mapping[str, str] | None = None,
    static: Any = None,
    patient_ids: Any = None,
    stay_ids: Any = None,
    split: Any = None,
    test_share: float | None = None,
    subgroups: Any = None,
    codes: Any = None,
    simulated: bool = False,
) -> Dataset:
    """Build a dataset in the folder `out`, replacing a dataset that is there.

    `series` is stays x hours x channels, with NaN where nothing was measured, or None. `static`
    and `subgroups` are frames with a row for each stay. `labels`, the ids and `codes` have an entry
    for each. `split` is that of `prepare`, or "development" or "test" for each stay.
    """
    meaning = LabelChoice.parse({"label_meaning": label_meaning}, "from_arrays").label_meaning
    if labels is not None and not meaning:
        raise UserError("labels need label_meaning: what a 1 means, in a few words.")
    listed = _is_listed(split)
    ids = {"stay_ids": stay_ids, "patient_ids": patient_ids}
    beside = {"labels": labels, **ids, "split": split if listed else None}
    given = read_arrays(
        series, channels=channels, static=static, subgroups=subgroups, codes=codes, beside=beside
    )
    everyone = _identify(given.frame, labels, stay_ids, patient_ids).sort_values("stay_id")
    if listed:
        split = arguments.read_split(split, everyone["stay_id"].sort_index())
    choice = SplitChoice.parse({"split": split, "test_share": test_share}, "from_arrays")
    division = _divide(everyone, choice)
    stays = division.stays
    development = stays.index[stays["split"] == "development"].to_numpy()
    flow = [("Stays", len(everyone)), *division.flow]
    draft = Draft(
        source=ARRAYS,
        label=meaning or "none",
        recipe={
            # Without ids of their own, patients have those of their stays.
            "row_numbers": ["stay_id", *["patient_id"] * (patient_ids is None)]
            * (stay_ids is None),
            "patients_known": patient_ids is not None,
            # Tells these stays from as many others, whichever inputs they come with.
            "labels_digest": sha256(
                everyone[["stay_id", "label"]].to_csv(index=False).encode()
            ).hexdigest(),
        },
        hours=given.series_NTC.shape[1],
        static=tuple(_feature(given, name, development) for name in given.static),
        channels=tuple(_channels(given, development)),
        subgroups=given.subgroups,
        flow=tuple(FlowStep(rule=rule, stays=left) for rule, left in flow),
        parts=_parts(given, stays),
        notes=given.notes,
        split=division.note,
        simulated=simulated,
    )
    return store_dataset(out, lambda folder: write_dataset(draft, folder, silent))


def _is_listed(split: Any) -> bool:
    """Whether it has a side for each stay, rather than a name, a file or a frame with ids."""
    return not (split is None or isinstance(split, str | Path) or hasattr(split, "columns"))


def _identify(frame: pd.DataFrame, labels: Any, stay_ids: Any, patient_ids: Any) -> pd.DataFrame:
    # Padded, since a dataset is in the order of its ids as text.
    ids = pd.Series(range(len(frame))).astype("str").str.zfill(8)
    ids = ids if stay_ids is None else arguments.read_ids(stay_ids, "stay_ids")
    for row in np.flatnonzero(ids.duplicated())[:1]:
        raise UserError(f"stay_ids[{row}] is {ids[row]!r}, which an earlier stay has too.")
    return frame.assign(
        stay_id=ids,
        patient_id=ids if patient_ids is None else arguments.read_ids(patient_ids, "patient_ids"),
        label=np.nan if labels is None else arguments.read_labels(labels),
        outcome=None,
    )


def _divide(stays: pd.DataFrame, choice: SplitChoice) -> Division:
    if choice.split_kind == "time":
        raise UserError("Arrays have no dates. To split by time, give split a side for each stay.")
    if choice.split_kind == "hospital" and "hospital" not in stays:
        raise UserError("split is hospital, which needs a column `hospital` in subgroups.")
    # Apart from the user's columns, whose names may be any. No stay is known to precede another.
    known = stays.filter(["stay_id", "patient_id", "hospital"]).assign(intime=0, timeline="")
    division = divide(known, known.assign(whole_id=known["stay_id"]), ARRAYS, choice)
    sides = division.stays.filter(["split", "fold_group"])
    if choice.split_kind == "patient":
        sides["split"] = assign_splits(ARRAYS, stays["patient_id"].tolist(), choice.test_share)
    return Division(stays.join(sides, how="inner"), division.note, division.flow)


def _feature(given: ArrayStays, name: str, development: NDArray[np.intp]) -> StaticFeature:
    if given.is_number(name):
        return StaticFeature(name=name)
    # A feature without any category would pass for a number.
    categories = sorted(given.frame[name].iloc[development].dropna().unique()) or [""]
    if len(categories) > MAX_CATEGORIES:
        raise UserError(
            f"static: {name} has {len(categories):,} categories, and a model's input takes at most "
            f"{MAX_CATEGORIES}. Group them, make the column numeric, or leave it out."
        )
    return StaticFeature(name=name, categories=tuple(categories))


def _channels(given: ArrayStays, development: NDArray[np.intp]) -> Iterator[Channel]:
    """None is taken as discrete, since other stays may have values between or beyond these."""
    sample_CNT = given.grid(development[:: 1 + len(development) // _SAMPLED_STAYS])
    for number, (name, unit) in enumerate(given.units.items()):
        values = sample_CNT[number]
        if np.isfinite(values).sum() < _READINGS_PER_MEDIAN:
            values = given.series_NTC[development, :, number].astype(np.float32)
        values = values[~np.isnan(values)]
        yield Channel(name=name, unit=unit, normal=np.median(values) if len(values) else 0)


def _parts(given: ArrayStays, stays: pd.DataFrame) -> Iterator[Part]:
    size = min(STAYS_PER_PART, _CELLS_PER_PART // max(1, given.series_NTC[0].size))
    for start in range(0, len(stays), size):
        some = stays.iloc[start : start + size]
        yield Part(some, given.grid(some.index.to_numpy()))
