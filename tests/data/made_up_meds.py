"""Small MEDS datasets, all of them made up."""

import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

PULSE = "LAB//220045//bpm"
TYPES = {
    "subject_id": pa.int64(),
    "time": pa.timestamp("us"),
    "code": pa.string(),
    "numeric_value": pa.float32(),
}


def at(hours):
    return None if hours is None else pd.Timestamp("2150-01-01") + pd.Timedelta(hours=hours)


def event(subject, hours, code, value=None, **more):
    return {"subject_id": subject, "time": at(hours), "code": code, "numeric_value": value, **more}


def stay(subject, start, end, number=None):
    ids = {"icustay_id": number, "hadm_id": number + 500} if number else {}
    return [
        event(subject, start - 2, "HOSPITAL_ADMISSION//URGENT//ER", **ids),
        event(subject, start, "ICU_ADMISSION//MICU", **ids),
        event(subject, end - 0.5, PULSE, 80, **ids),
        event(subject, end, "ICU_DISCHARGE//MICU", **ids),
        event(subject, end + 5, "HOSPITAL_DISCHARGE//HOME", **ids),
    ]


def events(ids=True, first=1):
    """The first subject returns, the second dies at home, and the third is well for months."""
    one, two, three = range(first, first + 3)
    return [
        *(event(subject, None, "GENDER//F") for subject in (one, two, three)),
        *(event(subject, -24 * 366 * 60, "MEDS_BIRTH") for subject in (one, two, three)),
        *stay(one, 10, 40, ids and 11),
        *stay(one, 200, 230, ids and 12),
        *stay(two, 10, 40, ids and 21),
        event(two, 240, "MEDS_DEATH"),
        *stay(three, 10, 40, ids and 31),
        event(three, 5000, "VISIT"),
    ]


def table(rows, **types):
    names = dict.fromkeys(name for row in rows for name in row)
    types = TYPES | types
    columns = {name: pa.array([row.get(name) for row in rows], TYPES.get(name)) for name in names}
    return pa.table({name: own.cast(types.get(name, own.type)) for name, own in columns.items()})


def write(root, rows, name=None, splits=None, edit=lambda shard: shard, **types):
    """A shard for each subject."""
    for subject in {row["subject_id"] for row in rows}:
        (root / "data").mkdir(parents=True, exist_ok=True)
        shard = table([row for row in rows if row["subject_id"] == subject], **types)
        pq.write_table(edit(shard), root / "data" / f"{subject}.parquet")
    (root / "metadata").mkdir(exist_ok=True)
    if name:
        (root / "metadata" / "dataset.json").write_text(json.dumps({"dataset_name": name}))
    if splits:
        listed = pa.table({"subject_id": list(splits), "split": list(splits.values())})
        pq.write_table(listed, root / "metadata" / "subject_splits.parquet")
    return root


def labels(path, *rows):
    frame = pd.DataFrame(rows, columns=["subject_id", "prediction_time", "boolean_value"])
    frame.assign(prediction_time=pd.to_datetime([at(row[1]) for row in rows])).to_parquet(path)
    return {"labels": path, "label_meaning": "a made-up outcome"}
