"""From a draft to the files of a dataset."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from rra_ray.data.draft import Draft
from rra_ray.data.folds import FOLD_GROUP
from rra_ray.data.giveaways import Giveaways
from rra_ray.data.request import Progress
from rra_ray.data.split import assign_splits, check_sides
from rra_ray.data.tally import Tally
from rra_ray.parquet import parquet_bytes
from rra_ray.storage import write_atomically


def write_dataset(draft: Draft, folder: Path, progress: Progress) -> None:
    (folder / "stays").mkdir(mode=0o700)
    tally, giveaways = Tally(draft), Giveaways(draft)
    sizes = {}
    written, total = 0, draft.flow[-1].stays
    progress("Writing stays", written, total)
    with ThreadPoolExecutor(1) as thread:
        for index, part in enumerate(draft.parts):
            table = _scalar_columns(draft, part.stays)
            tallied = thread.submit(tally.add, table, part.grid_CNT)
            giveaways.add(table, part.grid_CNT)
            for channel, grid_NT in zip(draft.channels, part.grid_CNT, strict=True):
                table = table.append_column(channel.name, hourly_lists(grid_NT))
            path = folder / "stays" / f"part-{index:05d}.parquet"
            write_atomically(path, parquet_bytes(table))
            tallied.result()
            sizes[path.name] = path.stat().st_size
            written += len(table)
            progress("Writing stays", written, total)
    giveaways.refuse()
    manifest = tally.manifest(sizes)
    if manifest.split:
        check_sides(manifest.test_stays, manifest.stays, manifest.split)
    write_atomically(folder / "manifest.json", manifest.model_dump_json(indent=2))


def _scalar_columns(draft: Draft, stays: pd.DataFrame) -> pa.Table:
    if "split" not in stays:
        share = draft.split.share if draft.split else None
        database = draft.recipe.get("database", draft.source)
        stays = stays.assign(split=assign_splits(database, stays["patient_id"].tolist(), share))
    text = pa.string()
    types = {"stay_id": text, "patient_id": text, "label": pa.int8(), "split": text}
    types["outcome"] = text
    types |= {item.name: text if item.categories else pa.float32() for item in draft.static}
    types |= dict.fromkeys(draft.subgroups, text) | dict.fromkeys(draft.scores, pa.float32())
    if FOLD_GROUP in stays:
        types[FOLD_GROUP] = text
    if "codes" in stays:
        types["codes"] = pa.list_(text)
    return pa.table(
        {name: pa.array(stays[name], from_pandas=True).cast(kind) for name, kind in types.items()}
    )


def hourly_lists(grid_NT: NDArray[np.float32]) -> pa.ListArray:
    values = grid_NT.ravel()
    offsets = np.arange(0, values.size + 1, grid_NT.shape[1], dtype=np.int32)
    return pa.ListArray.from_arrays(offsets, pa.array(values, mask=np.isnan(values)))
