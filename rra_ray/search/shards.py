"""The development stays in the object store, read and split by Ray Data before trials start."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import ray
import ray.data
from pyarrow import fs
from ray.data.expressions import col

from rra_ray.bucket import BucketPath
from rra_ray.data.dataset import Dataset
from rra_ray.data.folds import Roster


@dataclass(frozen=True)
class ShardRefs:
    blocks: list[Any]
    roster: Any

    def fetch(self) -> tuple[pa.Table, Roster]:
        return pa.concat_tables(ray.get(self.blocks)), Roster(ray.get(self.roster))


class Shards:
    def __init__(self, dataset: Dataset, roster: Roster) -> None:
        context = ray.data.DataContext.get_current()
        context.execution_options.preserve_order = True
        manifest, files = dataset.manifest, dataset.files
        columns = ["stay_id", *(feature.name for feature in manifest.static)]
        columns += [channel.name for channel in manifest.channels]
        columns += ["codes"] * bool(manifest.codes)
        bucket = dataset.path if isinstance(dataset.path, BucketPath) else None
        stays = ray.data.read_parquet(
            [file.key if isinstance(file, BucketPath) else str(file) for file in files],
            filesystem=bucket.filesystem if bucket else fs.LocalFileSystem(),
            partitioning=None,
            override_num_blocks=len(files),
        )
        development = stays.filter(expr=col("split") == "development")
        self._stays = development.select_columns(columns).materialize()
        self._count = len(roster)
        self._roster = ray.put(roster.table)
        self._splits: dict[int, list[ShardRefs]] = {}

    def split(self, workers: int) -> list[ShardRefs]:
        """Consecutive runs of stays, as even as can be. Ray Train's own split would drop some."""
        if workers not in self._splits:
            cuts = [self._count * rank // workers for rank in range(1, workers)]
            parts = self._stays.split_at_indices(cuts) if cuts else [self._stays]
            self._splits[workers] = [ShardRefs(p.to_arrow_refs(), self._roster) for p in parts]
        return self._splits[workers]
