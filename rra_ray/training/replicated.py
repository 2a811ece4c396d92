"""Training a network whose batches cannot be split, such as one with batch normalisation.

A worker's share of a batch can be one stay or none, and its statistics are not the batch's. So
every worker trains on whole batches, and the model is the one that a lone worker would get.
"""

from collections.abc import Sequence
from typing import Any

from torch import distributed

from rra_ray.data.features import Array
from rra_ray.data.folds import Fold
from rra_ray.training.distributed import DistContext, Shard
from rra_ray.training.job import Job
from rra_ray.training.network import NetworkLearner, load_weights


class ReplicatedLearner(NetworkLearner):
    joins_short_batch = True

    def __init__(self, job: Job, folds: Sequence[Fold], shard: Shard, dist: DistContext) -> None:
        super().__init__(job, folds, shard.whole(dist), DistContext(dist.device))
        self._owns, self._workers = shard.owns, dist.size

    def train_epoch(self, epoch: int, folds: Sequence[int]) -> list[float]:
        losses = super().train_epoch(epoch, folds)
        if self._workers > 1:
            # Unlike machines round differently, so the first worker's results count.
            for place, fold in enumerate(folds):
                first: list[Any] = [losses[place], self.export(fold)]
                distributed.broadcast_object_list(first, src=0)
                losses[place] = first[0]
                load_weights(self.networks[fold].model, first[1])
        return losses

    def risks(self, fold: int, rows: Array) -> Array:
        return super().risks(fold, rows[self._owns(rows)])
