"""Fitting a classical model to each fold, in one step."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from rra_ray.config.train import TrialSettings
from rra_ray.data.code_vectors import read_code_vectors
from rra_ray.data.features import Array, Features
from rra_ray.data.folds import Fold
from rra_ray.data.schema import Schema
from rra_ray.models.build import classifier_class
from rra_ray.models.classical import stored
from rra_ray.models.classical.classifier import Classifier, Sample
from rra_ray.models.classical.summaries import Summariser
from rra_ray.training.distributed import DistContext, Shard
from rra_ray.training.job import Job
from rra_ray.training.sampling import epoch_rows, positive_weight
from rra_ray.training.threads import side_by_side, usable_cores

_LOSS_STAYS = 512


class ClassicalLearner:
    max_epochs = 1
    parameters: int | None = None

    def __init__(self, job: Job, folds: Sequence[Fold], shard: Shard, dist: DistContext) -> None:
        self._job, self._folds, self._shard = job, folds, shard
        self._summarise = Summariser(job.settings, job.schema, job.code_vectors)
        rows = np.arange(len(shard.stay_index))
        own = self._summarise(shard.features.map(lambda part: part.cpu().numpy()))
        # Every rank gathers all stays, in the stay index's order, and fits the same model.
        own = own[shard.place_of[shard.owns(rows)]]
        self._summaries = shard.collect(rows, torch.from_numpy(own), dist).cpu().numpy()
        self._fitted: dict[int, Classifier] = {}

    def train_epoch(self, epoch: int, folds: Sequence[int]) -> list[float]:
        # Some libraries, such as liblinear, draw from one generator for the whole process.
        safe = getattr(classifier_class(self._job.settings.model.kind), "thread_safe", False)
        cores, losses = usable_cores() if safe else 1, []
        for start in range(0, len(folds), cores):
            # The last few folds divide all the cores among them.
            together = folds[start : start + cores]
            losses += side_by_side(partial(self._fit, threads=cores // len(together)), together)
        return losses

    def _fit(self, fold: int, threads: int) -> float:
        settings, labels = self._job.settings, self._shard.stay_index.labels
        entropy = (self._job.seed, fold)
        rows = epoch_rows(self._folds[fold].train, labels, settings.train, entropy)
        weight = positive_weight(labels[self._folds[fold].train], settings.train)
        weights = np.where(labels[rows], weight, 1.0)
        sample = Sample(
            self._summaries[rows], labels[rows], None if weight == 1 else weights, threads
        )
        seed = int(np.random.default_rng(entropy).integers(2**31))
        self._fitted[fold] = classifier_class(settings.model.kind).fit(settings.model, sample, seed)
        # The rows are shuffled, so the first few estimate the loss at a fraction of the cost.
        few = slice(_LOSS_STAYS)
        logits = self._fitted[fold].logits(sample.summaries[few])
        losses = np.logaddexp(0, np.where(sample.labels[few], -logits, logits))
        return float(np.mean(weights[few] * losses))

    def risks(self, fold: int, rows: Array) -> Array:
        return _risks(self._fitted[fold], self._summaries[rows[self._shard.owns(rows)]])

    def export(self, fold: int) -> bytes:
        return stored.dumps(self._fitted[fold], self._summarise.code_vectors)

    def state(self, fold: int) -> Any:
        """A fold has either finished or not begun."""

    def restore(self, fold: int, state: Any) -> None:
        """There is nothing to go on from."""


class ClassicalPredictor:
    def __init__(self, settings: TrialSettings, schema: Schema, weights: bytes) -> None:
        self.classifier, code_vectors = stored.loads(settings.model.kind, weights)
        self.summarise = Summariser(settings, schema, code_vectors)

    def __call__(self, features: Features[Array]) -> Array:
        return self.risks(self.summarise(features))

    def risks(self, summaries: Array) -> Array:
        return _risks(self.classifier, summaries)


def training_summariser(settings: TrialSettings, schema: Schema) -> Summariser:
    return Summariser(settings, schema, read_code_vectors(settings, schema))


def _risks(classifier: Classifier, summaries: Array) -> Array:
    if not len(summaries):
        return np.empty(0)
    # Beyond these logits a 64-bit risk would round to 0 or 1.
    return np.asarray(1 / (1 + np.exp(-classifier.logits(summaries).clip(-700, 36))))
