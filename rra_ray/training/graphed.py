"""DDP whose steps replay as two CUDA graphs, with one sum of gradients between and outside them.

No graph holds an exchange, so any backend serves. On a CPU the same two parts are plain calls.
"""

import math
from functools import partial

import numpy as np
import torch
from torch import Tensor, distributed

from rra_ray.data.features import Array
from rra_ray.training.device import Capture, Replayed, StepRunner, StreamStepRunner, capture_graph
from rra_ray.training.distributed import DistContext
from rra_ray.training.network import Batch, FoldNetwork, NetworkLearner


class GraphedNetwork(FoldNetwork):
    """For the built-in kinds, which use every parameter in every step and change no buffer."""

    def _distribute(self, dist: DistContext) -> None:
        self._trained = [own for own in self.model.parameters() if own.requires_grad]
        sizes = [own.numel() for own in self._trained]
        self._flat = torch.zeros(sum(sizes), device=dist.device)
        for own, gradient in zip(self._trained, self._flat.split(sizes), strict=True):
            # Unlike machines may draw starting weights that differ in their last bits.
            distributed.broadcast(own.detach(), src=0)
            own.grad = gradient.view_as(own)
        capture = capture_on(dist.device)
        self._replay_backward = Replayed(self._backward, capture)
        self._replay_update = Replayed(self._update, capture)

    def step(self, places: Tensor, scale: float | Tensor) -> None:
        self.finish_step()
        self._replay_backward(places, scale)
        self._gradients.start(self._flat)

    def finish_step(self) -> None:
        if self._gradients.under_way:
            self._gradients.wait()
            self._replay_update()

    def _backward(self, places: Tensor, scale: float | Tensor) -> None:
        loss = self._loss(places, scale)
        gradients = torch.autograd.grad(loss, self._trained)
        torch.cat([own.flatten() for own in gradients], out=self._flat)
        self.loss_sum += loss.detach()


class GraphedLearner(NetworkLearner):
    network_class = GraphedNetwork

    def _runner(self, network: FoldNetwork) -> StepRunner:
        if self._dist.device.type == "cuda":
            return StreamStepRunner(network.step, self._dist.device)
        return StepRunner(network.step)

    def _batches(self, fold: int, epoch: int) -> list[Batch]:
        """Padded with a weightless stay, since a graph has one shape and a share varies."""
        rows, sizes, shares = self._shares(fold, epoch)
        padded = padded_sizes(shares, self._job.settings.train.batch_size, self._dist.size)
        place_in_batch = np.arange(padded.sum()) - (padded.cumsum() - padded).repeat(padded)
        real = place_in_batch < shares.repeat(padded)
        places = np.zeros(len(real), np.int64)
        places[real] = self._shard.place_of[rows[self._shard.owns(rows)]]
        scales = (real / sizes.repeat(padded)).astype(np.float32)
        parts = (torch.from_numpy(own).to(self._dist.device) for own in (places, scales))
        return list(zip(*(own.split(padded.tolist()) for own in parts), strict=True))


def padded_sizes(shares: Array, batch_size: int, workers: int) -> Array:
    """A share spreads as the root of its mean, so about four sizes cover nearly every batch."""
    unit = math.ceil(2 * math.sqrt(batch_size / workers))
    return np.asarray((-(-shares // unit) * unit).clip(unit).clip(max=batch_size))


def capture_on(device: torch.device) -> Capture:
    if device.type != "cuda":
        return lambda work: work
    # A fold's graphs run one at a time and leave their results outside, so they can share memory.
    return partial(capture_graph, pool=torch.cuda.graph_pool_handle())
