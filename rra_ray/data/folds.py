"""Cross-validation folds, stratified by label and grouped by patient."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rra_ray.data.features import Array
from rra_ray.errors import UserError

INDEX_COLUMNS = ("stay_id", "patient_id", "label")


@dataclass(frozen=True)
class Fold:
    """Row numbers in a StayIndex."""

    train: Array
    validation: Array


@dataclass(frozen=True)
class FoldPlan:
    folds: int
    seed: int
    outer_folds: int | None = None
    outer_fold: int | None = None
    """The outer fold that these folds leave out."""


class StayIndex:
    """Who the development stays are, without their measurements. Every worker has all of it."""

    def __init__(self, stays: pa.Table) -> None:
        self.table = stays.select(INDEX_COLUMNS).sort_by("stay_id").combine_chunks()
        if unlabelled := self.table["label"].null_count:
            raise UserError(f"{unlabelled:,} development stays have no label; a search needs them.")
        self.labels: Array = self.table["label"].to_numpy()

    def __len__(self) -> int:
        return len(self.labels)

    def rows_of(self, stay_ids: pa.ChunkedArray) -> Array:
        return np.asarray(pc.index_in(stay_ids, self.table["stay_id"]).to_numpy())

    def outer_rows(self, plan: FoldPlan) -> Array:
        everyone = np.arange(len(self))
        if plan.outer_fold is None or plan.outer_folds is None:
            return everyone[:0]
        outer = self._deal(everyone, plan.outer_folds, [plan.seed, 1], "outer_folds")
        return np.flatnonzero(outer == plan.outer_fold)

    def folds(self, plan: FoldPlan) -> list[Fold]:
        rows = np.delete(np.arange(len(self)), self.outer_rows(plan))
        fold_of = self._deal(rows, plan.folds, [plan.seed, 0], "folds")
        return [Fold(rows[fold_of != fold], rows[fold_of == fold]) for fold in range(plan.folds)]

    @cached_property
    def _patients(self) -> Array:
        return np.asarray(pc.rank(self.table["patient_id"], tiebreaker="dense").to_numpy())

    def _deal(self, rows: Array, folds: int, seed: list[int], key: str) -> Array:
        """Shuffle patients, order them by their positive and negative stays, and deal them out."""
        labels = self.labels[rows]
        _, patient = np.unique(self._patients[rows], return_inverse=True)
        positives, negatives = np.bincount(patient, labels), np.bincount(patient, 1 - labels)
        shuffle = np.random.default_rng(seed).random(len(positives))
        order = np.lexsort((shuffle, negatives, positives))
        fold_of: Array = (np.argsort(order) % folds)[patient]
        if any(len(set(fold_of[labels == label])) < folds for label in (0, 1)):
            raise UserError(
                f"The cohort is too small for {key}: {folds}. Each fold needs a positive and a "
                f"negative stay, and these {len(rows):,} development stays have "
                f"{np.count_nonzero(positives)} patients with a positive one and "
                f"{np.count_nonzero(negatives)} with a negative one. "
                f"Lower {key}, or prepare a wider cohort."
            )
        return fold_of
