"""The one training loop for networks: alone or under DDP, on a CPU or a GPU."""

import io
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rra_ray.config.train import TrialSettings
from rra_ray.data.features import Array, Features
from rra_ray.data.folds import Fold
from rra_ray.data.schema import Schema
from rra_ray.models.codes import load_code_vectors
from rra_ray.models.dropout import drawing_from
from rra_ray.models.ramps import SAMPLE_STAYS, RampScaler
from rra_ray.models.risk_model import RiskModel
from rra_ray.training.device import GraphStepRunner, StepRunner, has_bf16, keep_freed_memory
from rra_ray.training.distributed import DistContext, Shard
from rra_ray.training.gradients import GradientSum
from rra_ray.training.job import Job
from rra_ray.training.layers import prepare_layers
from rra_ray.training.recipe import build_optimizer, learning_rate, stay_losses
from rra_ray.training.sampling import epoch_rows, positive_weight
from rra_ray.training.threads import take_turns

Batch = tuple[Tensor, float | Tensor]
"""Places in the shard, and the factor on their losses: one for all, or one for each."""


class FoldNetwork:
    """One fold's model and optimizer."""

    def __init__(self, job: Job, rows: Array, shard: Shard, dist: DistContext) -> None:
        self._train = train = job.settings.train
        self._shard = shard
        self.model = RiskModel(job.settings, job.schema).to(dist.device)
        if isinstance(scaler := self.model.scaler, RampScaler):
            # Quantiles do not add up over shards, so every worker takes the same sample.
            scaler.fit(shard.gather(rows[:: -(-len(rows) // SAMPLE_STAYS)], dist))
        else:
            scaler.fit(dist.sum(scaler.moments(shard.features, shard.places(rows))))
        if self.model.own_code:
            prepare_layers(self.model, shard.few())
        self._network: nn.Module = self.model.network
        self._gradients = GradientSum()
        self._distribute(dist)
        self.optimizer = build_optimizer(self.model, train, dist.device)
        self.loss_sum = torch.zeros((), device=dist.device)
        self._bf16 = train.precision == "auto" and has_bf16(dist.device)
        weight = positive_weight(shard.stay_index.labels[rows], train)
        self._positive_weight = torch.tensor(weight, device=dist.device) if weight != 1 else None

    def _distribute(self, dist: DistContext) -> None:
        if dist.size > 1:
            self._network = self._gradients.attach(self._network, own_code=self.model.own_code)
            if not self.model.own_code:
                self._rehearse()

    def _rehearse(self) -> None:
        """DDP reorders its sums after a first backward pass, so a resumed run would round apart."""
        self._network(self.model.scaler(self._shard.features.take(slice(1)))).sum().backward()
        self._gradients.wait()

    def step(self, places: Tensor, scale: float | Tensor) -> None:
        self.finish_step()
        self.optimizer.zero_grad()
        loss = self._loss(places, scale)
        loss.backward()
        self.loss_sum += loss.detach()
        if not self._gradients.under_way:
            self._update()

    def _loss(self, places: Tensor, scale: float | Tensor) -> Tensor:
        with torch.autocast(places.device.type, torch.bfloat16, self._bf16, cache_enabled=False):
            logits = self._network(self.model.scaler(self._shard.features.take(places)))
        # The tandem gives a row of logits for each of its networks, and the loss is their mean.
        logits = logits.reshape(-1, len(places)).float()
        labels = self._shard.labels[places].expand_as(logits)
        losses = stay_losses(logits, labels, self._positive_weight, self._train)
        if isinstance(scale, Tensor):
            return (scale * losses).sum() / len(logits)
        return scale / len(logits) * losses.sum()

    def finish_step(self) -> None:
        """Under DDP the weights change only when next needed, so that no worker idles meanwhile."""
        if self._gradients.under_way:
            self._gradients.wait()
            self._update()

    def set_rate(self, rate: float) -> None:
        """For the next step. One that still waits for its sums takes the rate that it had."""
        self.finish_step()
        self.optimizer.param_groups[0]["lr"].fill_(rate)

    def _update(self) -> None:
        if self._train.grad_clip:
            nn.utils.clip_grad_norm_(self.model.parameters(), self._train.grad_clip)
        self.optimizer.step()


class NetworkLearner:
    network_class = FoldNetwork
    joins_short_batch = False
    """The statistics of a last batch of a stay or two would be noise."""

    def __init__(self, job: Job, folds: Sequence[Fold], shard: Shard, dist: DistContext) -> None:
        self._job, self._folds, self._shard, self._dist = job, folds, shard, dist
        keep_freed_memory()
        self.networks = []
        for index, fold in enumerate(folds):
            seed_torch(job.seed, index)
            self.networks.append(self.network_class(job, fold.train, shard, dist))
        models = [network.model for network in self.networks]
        load_code_vectors(models, job.settings.model, job.code_vectors)
        self._runners = list(map(self._runner, self.networks))
        self.max_epochs = job.settings.train.max_epochs
        self.parameters: int | None = sum(p.numel() for p in models[0].parameters())

    def _runner(self, network: FoldNetwork) -> StepRunner:
        dist, train = self._dist, self._job.settings.train
        # Under DDP a worker's share of each batch varies, and a graph needs fixed shapes.
        if dist.device.type == "cuda" and dist.size == 1 and train.cuda_graphs:
            return GraphStepRunner(network.step, dist.device)
        return StepRunner(network.step)

    def train_epoch(self, epoch: int, folds: Sequence[int]) -> list[float]:
        seed_torch(self._job.seed, epoch, self._dist.rank + 1)
        batches = [self._batches(fold, epoch) for fold in folds]
        with ExitStack() as epochs:
            for fold in folds:
                self.networks[fold].model.train()
                self.networks[fold].loss_sum.zero_()
                epochs.enter_context(self._runners[fold].epoch())
            take_turns(self._steps(f, epoch, own) for f, own in zip(folds, batches, strict=True))
        sums = self._dist.sum(torch.stack([self.networks[fold].loss_sum for fold in folds]))
        return [total / len(steps) for total, steps in zip(sums.tolist(), batches, strict=True)]

    def _steps(self, fold: int, epoch: int, batches: Sequence[Batch]) -> Iterator[None]:
        network, runner = self.networks[fold], self._runners[fold]
        seed = self._dropout_seed(fold, epoch)
        # A user's code may rewind the global generator, as activation checkpointing does.
        generator = None if network.model.own_code else torch.Generator().manual_seed(seed)
        for place, batch in enumerate(batches):
            self._schedule(fold, (epoch - 1) * len(batches) + place, len(batches))
            with drawing_from(generator):
                runner.run(*batch)
            yield
        with runner.stream():
            network.finish_step()

    def _dropout_seed(self, fold: int, epoch: int) -> int:
        return _seed(self._job.seed, epoch, self._dist.rank + 1, fold + 1)

    def _schedule(self, fold: int, step: int, epoch_steps: int) -> None:
        if (train := self._job.settings.train).scheduled:
            epochs = self._job.schedule_epochs or self.max_epochs
            with self._runners[fold].stream():
                self.networks[fold].set_rate(learning_rate(train, step, epoch_steps, epochs))

    def _shares(self, fold: int, epoch: int) -> tuple[Array, Array, Array]:
        """The epoch's rows, the size of each global batch, and that of this worker's part of it."""
        train, labels = self._job.settings.train, self._shard.stay_index.labels
        rows = epoch_rows(self._folds[fold].train, labels, train, (self._job.seed, fold, epoch))
        starts = np.arange(0, len(rows), train.batch_size)
        if self.joins_short_batch:
            starts = starts[: max(1, len(rows) // train.batch_size)]
        shares = np.add.reduceat(self._shard.owns(rows).astype(int), starts)
        return rows, np.diff(starts, append=len(rows)), shares

    def _batches(self, fold: int, epoch: int) -> list[Batch]:
        """This worker's part of each global batch."""
        rows, sizes, shares = self._shares(fold, epoch)
        parts = self._shard.places(rows).split(shares.tolist())
        # A worker with none of a batch still steps, on a weightless stay, or the others would hang.
        filler = torch.zeros(1, dtype=torch.long, device=self._dist.device)
        return [
            # Summed over the workers, this gives the mean over the global batch.
            (places, 1 / size) if len(places) else (filler, 0.0)
            for places, size in zip(parts, sizes.tolist(), strict=True)
        ]

    def risks(self, fold: int, rows: Array) -> Array:
        return self.networks[fold].model.risks(self._shard.features, self._shard.places(rows))

    def export(self, fold: int) -> bytes:
        weights = self.networks[fold].model.state_dict()
        on_cpu = {name: own.cpu() if torch.is_tensor(own) else own for name, own in weights.items()}
        torch.save(on_cpu, file := io.BytesIO())
        return file.getvalue()

    def state(self, fold: int) -> Any:
        network = self.networks[fold]
        return network.model.state_dict(), network.optimizer.state_dict()["state"]

    def restore(self, fold: int, state: Any) -> None:
        network = self.networks[fold]
        network.model.load_state_dict(state[0])
        # The optimizer's options stay this run's own, since the device may have changed.
        network.optimizer.load_state_dict(network.optimizer.state_dict() | {"state": state[1]})


class NetworkPredictor:
    def __init__(
        self, settings: TrialSettings, schema: Schema, weights: bytes, device: str
    ) -> None:
        self._device = device
        self.model = RiskModel(settings, schema).to(device).eval()
        load_weights(self.model, weights)

    def __call__(self, features: Features[Array]) -> Array:
        tensors = features.map(lambda array: torch.from_numpy(array).to(self._device))
        return self.model.risks(tensors, torch.arange(len(features.static_BS), device=self._device))


def load_weights(model: RiskModel, weights: bytes) -> None:
    model.load_state_dict(torch.load(io.BytesIO(weights), weights_only=True))


def seed_torch(*entropy: int) -> None:
    torch.manual_seed(_seed(*entropy))


def _seed(*entropy: int) -> int:
    return int(np.random.SeedSequence(entropy).generate_state(1)[0])
