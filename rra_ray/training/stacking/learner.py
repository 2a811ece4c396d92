"""A trial's folds as members of a stack.

Each fold keeps an ordinary model and optimizer, which get the stack's results after every epoch.
They are what is scored and stored, so the files are the same, and the stack can go on meanwhile.
"""

from collections.abc import Sequence
from concurrent.futures import Future

import numpy as np
import torch
from torch import Tensor

from rra_ray.data.features import Array
from rra_ray.data.folds import Fold
from rra_ray.training.distributed import DistContext, Shard
from rra_ray.training.exclusive import EXCLUSIVE
from rra_ray.training.job import Job
from rra_ray.training.network import NetworkLearner
from rra_ray.training.recipe import learning_rate
from rra_ray.training.sampling import positive_weight
from rra_ray.training.stacking.adam import step_terms
from rra_ray.training.stacking.stack import Member, State, split_state, unflatten
from rra_ray.training.stacking.trainer import StackTrainer, Trained

_MOMENTS = ("exp_avg", "exp_avg_sq")


class StackedLearner(NetworkLearner):
    def __init__(
        self,
        job: Job,
        folds: Sequence[Fold],
        shard: Shard,
        dist: DistContext,
        trainer: StackTrainer,
    ) -> None:
        super().__init__(job, folds, shard, dist)
        self._trainer = trainer
        parts = [split_state(network.model) for network in self.networks]
        self._trained = [list(trained.values()) for trained, _ in parts]
        self._fixed = [list(fixed.values()) for _, fixed in parts]
        self._under_way: tuple[dict[int, Tensor], Future[Trained]] | None = None

    def train_epoch(self, epoch: int, folds: Sequence[int]) -> list[float]:
        """Epochs come in order. A fold that stops early may have trained one more, unseen."""
        plans, answer = self._under_way or self._submit(
            epoch, self._plans(epoch, folds), list(map(self._state, folds))
        )
        ahead = self._trainer.ahead and epoch < self.max_epochs
        next_plans = self._plans(epoch + 1, folds) if ahead else {}
        trained = dict(zip(plans, answer.result(), strict=True))
        states = [trained[fold][0] for fold in folds]
        self._under_way = self._submit(epoch + 1, next_plans, states) if ahead else None
        for fold, state in zip(folds, states, strict=True):
            self._adopt(fold, state, epoch * len(plans[fold]))
        return [trained[fold][1] / len(plans[fold]) for fold in folds]

    def _submit(
        self, epoch: int, plans: dict[int, Tensor], states: Sequence[State]
    ) -> tuple[dict[int, Tensor], Future[Trained]]:
        members = [
            Member(state, self._fixed[fold], plan, self._dropout_seed(fold, epoch))
            for (fold, plan), state in zip(plans.items(), states, strict=True)
        ]
        return plans, self._trainer.submit(self._job, self.networks[0].model, self._shard, members)

    def _plans(self, epoch: int, folds: Sequence[int]) -> dict[int, Tensor]:
        return {fold: torch.from_numpy(self._plan(fold, epoch)) for fold in folds}

    def _plan(self, fold: int, epoch: int) -> Array:
        train, index = self._job.settings.train, self._shard.stay_index
        rows, sizes, _ = self._shares(fold, epoch)
        steps, epochs = len(sizes), self._job.schedule_epochs or self.max_epochs
        # No fold is larger than the stay index, so all agree on this width.
        places = np.resize(self._shard.place_of[rows], (steps, min(train.batch_size, len(index))))
        weight = positive_weight(index.labels[self._folds[fold].train], train)
        terms = [
            (weight, *step_terms(train, learning_rate(train, step, steps, epochs), step + 1))
            for step in range((epoch - 1) * steps, epoch * steps)
        ]
        return np.column_stack([places, sizes, terms])

    def _state(self, fold: int) -> State:
        weights, known = self._trained[fold], self.networks[fold].optimizer.state
        moments = (
            [known[own][name] if known else torch.zeros_like(own) for own in weights]
            for name in _MOMENTS
        )
        with torch.no_grad():
            return State(*map(torch.nn.utils.parameters_to_vector, (weights, *moments)))

    def _adopt(self, fold: int, state: State, steps: int) -> None:
        weights, known = self._trained[fold], self.networks[fold].optimizer.state
        values, *moments = (unflatten(vector, weights) for vector in state)
        with torch.no_grad():
            torch._foreach_copy_(weights, values)
        counts = torch.full((len(weights),), float(steps))
        for own, count, *pair in zip(weights, counts, *moments, strict=True):
            known[own] = {"step": count, **dict(zip(_MOMENTS, pair, strict=True))}

    def risks(self, fold: int, rows: Array) -> Array:
        with EXCLUSIVE:
            return super().risks(fold, rows)
