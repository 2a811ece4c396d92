"""The workers that share one trial, and what each of them holds."""

from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, distributed
from torch.nn import functional

from rra_ray.config.train import InputSettings
from rra_ray.data.features import Array, Features, encode
from rra_ray.data.folds import StayIndex
from rra_ray.data.schema import Schema


@dataclass(frozen=True)
class DistContext:
    """This worker's place in the default process group; by default, a worker on its own."""

    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    rank: int = 0
    size: int = 1

    def sum(self, values: Tensor) -> Tensor:
        if self.size > 1:
            values = values.to(self.device, copy=True)
            distributed.all_reduce(values)
        return values

    def wait(self) -> None:
        self.sum(torch.zeros(())).item()


@dataclass(frozen=True)
class Shard:
    """This worker's stays, encoded and on its device."""

    stay_index: StayIndex
    features: Features[Tensor]
    labels: Tensor
    place_of: Array
    """For each row of the stay index, its row here, or -1 if another worker has it."""

    @classmethod
    def load(
        cls,
        stays: pa.Table,
        stay_index: StayIndex,
        schema: Schema,
        inputs: InputSettings,
        dist: DistContext,
    ) -> "Shard":
        rows = stay_index.rows_of(stays["stay_id"])
        place_of = np.full(len(stay_index), -1)
        place_of[rows] = np.arange(len(rows))
        holders = dist.sum(torch.from_numpy(np.bincount(rows, minlength=len(stay_index))))
        if not (holders == 1).all():
            raise RuntimeError("The shards do not hold every development stay exactly once.")
        features = encode(stays, schema, inputs).map(lambda a: torch.from_numpy(a).to(dist.device))
        labels = torch.tensor(stay_index.labels[rows], dtype=torch.float32, device=dist.device)
        return cls(stay_index, features, labels, place_of)

    def owns(self, rows: Array) -> Array:
        return np.asarray(self.place_of[rows] >= 0)

    def collect(self, rows: Array, own: Tensor, dist: DistContext) -> Tensor:
        """A value for each of the stay index's `rows`, from each worker's for those it owns."""
        whole = own.new_zeros(len(rows), *own.shape[1:])
        whole[torch.from_numpy(self.owns(rows))] = own
        return dist.sum(whole)

    def gather(self, rows: Array, dist: DistContext) -> Features[Tensor]:
        """The features of the stay index's `rows`, from whichever worker."""
        own = self.features.take(self.places(rows))
        # Each shard pads its codes to its own longest list.
        codes = own.codes_BK.shape[1]
        longest = int(dist.sum(codes * (torch.arange(dist.size) == dist.rank)).max())
        own = replace(own, codes_BK=functional.pad(own.codes_BK, (0, longest - codes)))
        return own.map(lambda part: self.collect(rows, part.float(), dist).to(part.dtype))

    def whole(self, dist: DistContext) -> "Shard":
        """Every worker's stays together."""
        if dist.size == 1:
            return self
        rows = np.arange(len(self.stay_index))
        labels = torch.tensor(self.stay_index.labels).to(self.labels)
        return Shard(self.stay_index, self.gather(rows, dist), labels, rows)

    def few(self) -> Features[Tensor]:
        """Enough stays to try a model on."""
        return self.features.take(torch.arange(4, device=self.labels.device) % len(self.labels))

    def places(self, rows: Array) -> Tensor:
        """Where this shard keeps those of the stay index's `rows` that it owns, in their order."""
        return torch.from_numpy(self.place_of[rows[self.owns(rows)]]).to(self.labels.device)
