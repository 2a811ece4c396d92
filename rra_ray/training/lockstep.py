"""One configuration on all its folds, an epoch at a time, with early stopping for each fold."""

import io
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from zipfile import ZipFile

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from rra_ray.config.objective import Objective
from rra_ray.data.features import Array
from rra_ray.data.folds import Fold
from rra_ray.parquet import parquet_bytes
from rra_ray.stats.metrics import log_losses, metrics
from rra_ray.storage import Location, write_atomically, write_together
from rra_ray.training.distributed import DistContext, Shard
from rra_ray.training.exclusive import EXCLUSIVE
from rra_ray.training.job import EpochResult, Job, TrialFailed
from rra_ray.training.learner import build_learner, load_predictor
from rra_ray.training.sampling import logit_shift
from rra_ray.training.stacking.trainer import StackTrainer
from rra_ray.training.threads import side_by_side


@dataclass(frozen=True)
class _Best:
    """A fold at its best epoch so far. Its fields are what `weights_only` loading accepts."""

    epoch: int
    score: float
    risks: Tensor
    weights: Tensor


EpochFiles = dict[Location, bytes]
"""What an epoch leaves, the checkpoint last."""
Store = Callable[[EpochFiles], None]


def store_epoch(files: EpochFiles) -> None:
    """The checkpoint goes last: an epoch counts as done only once all its files exist."""
    *others, checkpoint = files.items()
    write_together(dict(others))
    write_atomically(*checkpoint)


class Lockstep:
    """Every rank makes the same calls. It starts from the job's checkpoint, if any."""

    def __init__(
        self, job: Job, shard: Shard, dist: DistContext, trainer: StackTrainer | None = None
    ) -> None:
        self.job, self._shard, self._dist = job, shard, dist
        self._folds = job.training_folds(shard.stay_index)
        self.learner = build_learner(job, self._folds, shard, dist, trainer)
        self._best: dict[int, _Best] = {}
        self.last: EpochResult | None = None
        with suppress(FileNotFoundError):
            self._restore()

    def step(self, store: Store = store_epoch) -> EpochResult:
        started = time.perf_counter()
        epoch = self.last.epoch + 1 if self.last else 1
        active = self._training_in(epoch)
        losses = self.learner.train_epoch(epoch, active)
        risks = side_by_side(lambda f: self.learner.risks(f, self._folds[f].validation), active)
        folds = {
            fold: self._validate(fold, epoch, loss, own)
            for fold, loss, own in zip(active, losses, risks, strict=True)
        }
        self.last = EpochResult(
            epoch=epoch,
            score=float(np.mean([best.score for best in self._best.values()])),
            folds=folds,
            best_epochs=tuple(best.epoch for best in self._best.values()),
            finished=not self._training_in(epoch + 1),
            parameters=self.learner.parameters,
            training_seconds=time.perf_counter() - started,
        )
        self._save(self.last, store)
        return self.last

    def _training_in(self, epoch: int) -> list[int]:
        if epoch > self.learner.max_epochs:
            return []
        patience = self.job.settings.train.patience
        return [
            fold
            for fold in range(len(self._folds))
            if fold not in self._best or epoch - self._best[fold].epoch <= patience
        ]

    def _validate(self, fold: int, epoch: int, loss: float, own_risks: Array) -> dict[str, float]:
        rows = self._folds[fold].validation
        risks = self._gather(rows, own_risks)
        if not np.isfinite(loss + risks.sum()):
            raise TrialFailed(
                f"Diverged: fold {fold}'s loss or a risk is not a number in epoch {epoch}."
            )
        values = {"loss": loss} | (self._measure(self._folds[fold], risks) if len(rows) else {})
        score = self.job.objective.sign * values.get(self.job.objective, 0.0)
        # Without validation stays, the latest epoch is the one to keep.
        if not len(rows) or fold not in self._best or score > self._best[fold].score:
            weights = torch.frombuffer(bytearray(self.learner.export(fold)), dtype=torch.uint8)
            self._best[fold] = _Best(epoch, score, torch.from_numpy(risks), weights)
        return values

    def _measure(self, fold: Fold, risks: Array) -> dict[str, float]:
        labels, train = self._shard.stay_index.labels, self.job.settings.train
        values = metrics(labels[fold.validation], risks, train.threshold)
        if self.job.objective is Objective.LOG_LOSS:
            shift = logit_shift(labels[fold.train], train)
            log_loss = float(log_losses(labels[fold.validation], risks, shift).mean())
            values |= {"log_loss": log_loss, "logit_shift": shift}
        return values

    def _gather(self, rows: Array, own_risks: Array) -> Array:
        return self._shard.collect(rows, torch.from_numpy(own_risks), self._dist).cpu().numpy()

    def _save(self, result: EpochResult, store: Store) -> None:
        files = {}
        if self.job.folds:
            files[self.job.folder.predictions("validation")] = self._parquet(
                [(self._folds[f].validation, best.risks.numpy()) for f, best in self._best.items()]
            )
        if result.finished:
            weights = [best.weights.numpy().tobytes() for best in self._best.values()]
            files |= {self.job.folder.weights(fold): own for fold, own in enumerate(weights)}
            if self.job.folds and len(rows := self._shard.stay_index.outer_rows(self.job.folds)):
                files[self.job.folder.predictions("outer")] = self._parquet(
                    [(rows, self._score(own, rows)) for own in weights]
                )
        if self._dist.rank == 0:
            files[self.job.folder.checkpoint] = self._checkpoint(result)
            store(files)

    def _score(self, weights: bytes, rows: Array) -> Array:
        job, shard = self.job, self._shard
        features = shard.features.take(shard.places(rows)).map(lambda part: part.cpu().numpy())
        with EXCLUSIVE:
            predictor = load_predictor(job.settings, job.schema, weights, str(self._dist.device))
            risks = predictor(features)
        return self._gather(rows, risks)

    def _parquet(self, folds: list[tuple[Array, Array]]) -> bytes:
        rows, risks = zip(*folds, strict=True)
        fold_of_row = np.repeat(np.arange(len(folds)), [len(own) for own in rows])
        table = self._shard.stay_index.table.take(np.concatenate(rows))
        table = table.append_column("fold", pa.array(fold_of_row))
        return parquet_bytes(table.append_column("risk", pa.array(np.concatenate(risks))))

    def _checkpoint(self, result: EpochResult) -> bytes:
        state = {
            "last": result.model_dump(),
            "best": [vars(best) for best in self._best.values()],
            "training": {f: self.learner.state(f) for f in self._training_in(result.epoch + 1)},
        }
        torch.save(state, file := io.BytesIO())
        return file.getvalue()

    def _restore(self) -> None:
        """A damaged checkpoint is ignored: training again from the start gives the same epochs."""
        file = io.BytesIO(self.job.folder.checkpoint.read_bytes())
        try:
            # torch checks no checksum, and would train on from altered weights.
            if ZipFile(file).testzip():
                return
            file.seek(0)
            state = torch.load(file, map_location="cpu", weights_only=True)
            last, best, training = state["last"], state["best"], state["training"]
        except Exception:  # Each kind of damage has an error of its own.
            return
        self.last = EpochResult(**last)
        # By position, since format 1 calls the score `auc`.
        self._best = {fold: _Best(*own.values()) for fold, own in enumerate(best)}
        for fold, own in training.items():
            self.learner.restore(fold, own)
