"""The development stays in the object store, read by Ray Data before any trial starts."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import pyarrow as pa
import ray
import ray.data
from ray.data.block import BlockMetadata

from rra_ray.data.dataset import Dataset
from rra_ray.data.folds import read_index
from rra_ray.search.environment import use_real_home
from rra_ray.search.messages import ShardRefs, this_node
from rra_ray.storage import Location

_READERS = 4


def _read(dataset: Dataset, file: Location, columns: Sequence[str]) -> list[pa.Table]:
    use_real_home()
    return [dataset.read_part(file, "development", columns)]


class _DevelopmentStays(ray.data.Datasource):
    def __init__(self, dataset: Dataset) -> None:
        ray.data.Datasource.__init__(self)
        manifest, self._dataset = dataset.manifest, dataset
        self._columns = ["stay_id", *(feature.name for feature in manifest.static)]
        self._columns += [channel.name for channel in manifest.channels]
        self._columns += ["codes"] * bool(manifest.codes)

    def estimate_inmemory_data_size(self) -> None:
        return None

    def get_read_tasks(self, *_: Any, **__: Any) -> list[ray.data.ReadTask]:
        unknown = BlockMetadata(num_rows=None, size_bytes=None, exec_stats=None, input_files=None)
        reads = (partial(_read, self._dataset, f, self._columns) for f in self._dataset.files)
        return [ray.data.ReadTask(read, unknown) for read in reads]


class Shards:
    """The blocks stay on the driver's node, so a lost worker takes no data with it."""

    def __init__(self, dataset: Dataset) -> None:
        stay_index = read_index(dataset)
        ray.data.DataContext.get_current().execution_options.preserve_order = True
        stays = ray.data.read_datasource(
            _DevelopmentStays(dataset),
            override_num_blocks=len(dataset.files),
            compute=ray.data.TaskPoolStrategy(size=min(_READERS, len(dataset.files))),
            num_cpus=0,
            label_selector=this_node(),
        )
        try:
            self._blocks = stays.materialize().to_arrow_refs()
        except ray.exceptions.RayTaskError as error:
            raise error.cause from None  # A UserError keeps its own words.
        self._count = len(stay_index)
        self._stay_index = ray.put(stay_index)
        self._splits: dict[int, list[ShardRefs]] = {}

    def split(self, workers: int) -> list[ShardRefs]:
        """Consecutive runs of stays, as even as can be. Ray Train's own split would drop some."""
        if workers not in self._splits:
            cuts = [self._count * rank // workers for rank in range(workers + 1)]
            self._splits[workers] = [self._between(*ends) for ends in pairwise(cuts)]
        return self._splits[workers]

    def _between(self, start: int, stop: int) -> ShardRefs:
        blocks, offset = [], 0
        for reference in self._blocks:
            block = ray.get(reference)
            part = block[max(0, start - offset) : max(0, stop - offset)]
            if len(part):
                blocks.append(reference if len(part) == len(block) else ray.put(part))
            offset += len(block)
        return ShardRefs(blocks, self._stay_index)
