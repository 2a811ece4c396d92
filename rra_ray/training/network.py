"""The one training loop for networks: alone or under DDP, on a CPU or a GPU."""

import io
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import zip_longest
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rra_ray.config.train import TrialSettings
from rra_ray.data.features import Array, Features
from rra_ray.data.folds import Fold
from rra_ray.data.schema import Schema
from rra_ray.models.codes import load_code_vectors
from rra_ray.models.ramps import SAMPLE_STAYS, RampScaler
from rra_ray.models.risk_model import RiskModel
from rra_ray.training.device import GraphStepRunner, StepRunner, has_bf16, keep_freed_memory
from rra_ray.training.distributed import DistContext, Shard
from rra_ray.training.gradients import GradientSum
from rra_ray.training.job import Job
from rra_ray.training.layers import prepare_layers
from rra_ray.training.recipe import build_optimizer, learning_rate, summed_loss
from rra_ray.training.sampling import epoch_rows, positive_weight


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
        if own_code := bool(job.settings.model.import_paths):
            prepare_layers(self.model, shard.few())
        self._network: nn.Module = self.model.network
        self._gradients = GradientSum()
        if dist.size > 1:
            self._network = self._gradients.attach(self._network, own_code=own_code)
            if not own_code:
                self._rehearse()
        self.optimizer = build_optimizer(self.model, train, dist.device)
        self.loss_sum = torch.zeros((), device=dist.device)
        self._bf16 = train.precision == "auto" and has_bf16(dist.device)
        weight = positive_weight(shard.stay_index.labels[rows], train)
        self._positive_weight = torch.tensor(weight, device=dist.device) if weight != 1 else None

    def _rehearse(self) -> None:
        """DDP reorders its sums after a first backward pass, so a resumed run would round apart."""
        self._network(self.model.scaler(self._shard.features.take(slice(1)))).sum().backward()
        self._gradients.wait()

    def step(self, places: Tensor, scale: float) -> None:
        self.finish_step()
        self.optimizer.zero_grad()
        with torch.autocast(places.device.type, torch.bfloat16, self._bf16, cache_enabled=False):
            logits = self._network(self.model.scaler(self._shard.features.take(places)))
        # The tandem gives a row of logits for each of its networks, and the loss is their mean.
        logits = logits.reshape(-1, len(places))
        scale /= len(logits)
        labels = self._shard.labels[places].expand_as(logits)
        loss = scale * summed_loss(logits.float(), labels, self._positive_weight, self._train)
        loss.backward()
        self.loss_sum += loss.detach()
        if not self._gradients.under_way:
            self._update()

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
    joins_short_batch = False
    """The statistics of a last batch of a stay or two would be noise."""

    def __init__(self, job: Job, folds: Sequence[Fold], shard: Shard, dist: DistContext) -> None:
        self._job, self._folds, self._shard, self._dist = job, folds, shard, dist
        keep_freed_memory()
        self.networks = []
        for index, fold in enumerate(folds):
            seed_torch(job.seed, index)
            self.networks.append(FoldNetwork(job, fold.train, shard, dist))
        models = [network.model for network in self.networks]
        load_code_vectors(models, job.settings.model, job.code_vectors)
        # Under DDP a worker's share of each batch varies, and a graph needs fixed shapes.
        graphs = dist.device.type == "cuda" and dist.size == 1 and job.settings.train.cuda_graphs
        self._runners = [
            GraphStepRunner(network.step, dist.device) if graphs else StepRunner(network.step)
            for network in self.networks
        ]
        self.max_epochs = job.settings.train.max_epochs
        self.parameters: int | None = sum(p.numel() for p in models[0].parameters())

    def train_epoch(self, epoch: int, folds: Sequence[int]) -> list[float]:
        seed_torch(self._job.seed, epoch, self._dist.rank + 1)
        batches = [self._batches(fold, epoch) for fold in folds]
        with ExitStack() as epochs:
            for fold in folds:
                self.networks[fold].model.train()
                self.networks[fold].loss_sum.zero_()
                epochs.enter_context(self._runners[fold].epoch())
            for place, step in enumerate(zip_longest(*batches)):
                for fold, batch, own in zip(folds, step, batches, strict=True):
                    if batch:
                        self._schedule(fold, (epoch - 1) * len(own) + place, len(own))
                        self._runners[fold].run(*batch)
        for fold in folds:
            self.networks[fold].finish_step()
        sums = self._dist.sum(torch.stack([self.networks[fold].loss_sum for fold in folds]))
        return [total / len(steps) for total, steps in zip(sums.tolist(), batches, strict=True)]

    def _schedule(self, fold: int, step: int, epoch_steps: int) -> None:
        if (train := self._job.settings.train).scheduled:
            epochs = self._job.schedule_epochs or self.max_epochs
            with self._runners[fold].stream():
                self.networks[fold].set_rate(learning_rate(train, step, epoch_steps, epochs))

    def _batches(self, fold: int, epoch: int) -> list[tuple[Tensor, float]]:
        """This worker's part of each global batch, and the factor on its summed loss."""
        train, labels = self._job.settings.train, self._shard.stay_index.labels
        rows = epoch_rows(self._folds[fold].train, labels, train, (self._job.seed, fold, epoch))
        starts = np.arange(0, len(rows), train.batch_size)
        if self.joins_short_batch:
            starts = starts[: max(1, len(rows) // train.batch_size)]
        sizes = np.diff(starts, append=len(rows)).tolist()
        own_sizes = np.add.reduceat(self._shard.owns(rows).astype(int), starts).tolist()
        # A worker with none of a batch still steps, on a weightless stay, or the others would hang.
        filler = torch.zeros(1, dtype=torch.long, device=self._dist.device)
        return [
            # Summed over the workers, this gives the mean over the global batch.
            (places, 1 / size) if len(places) else (filler, 0.0)
            for places, size in zip(self._shard.places(rows).split(own_sizes), sizes, strict=True)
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
    torch.manual_seed(int(np.random.SeedSequence(entropy).generate_state(1)[0]))
