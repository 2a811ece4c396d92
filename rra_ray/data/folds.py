"""Cross-validation folds, stratified by label and grouped by patient or by hospital."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rra_ray.data.dataset import Dataset
from rra_ray.data.features import Array
from rra_ray.errors import UserError

INDEX_COLUMNS = ("stay_id", "patient_id", "label")
FOLD_GROUP = "fold_group"
"""The column of a dataset that is split by hospital: stays that share it share a fold."""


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


def read_index(dataset: Dataset) -> pa.Table:
    """What a StayIndex needs of the development stays."""
    grouped = dataset.manifest.split_kind == "hospital"
    stays = dataset.read("development", [*INDEX_COLUMNS, *[FOLD_GROUP] * grouped])
    development = dataset.manifest.stays - dataset.manifest.test_stays
    if 2 * len(stays) < development:
        raise UserError(
            f"{development - len(stays):,} of the {development:,} development stays have no label. "
            "A search leaves such stays out only if they are no more than half. If a blank means "
            "0, write 0; otherwise prepare the labelled stays alone."
        )
    return stays


class StayIndex:
    """Who the development stays are, without their measurements. Every worker has all of it."""

    def __init__(self, stays: pa.Table) -> None:
        grouped = FOLD_GROUP in stays.column_names
        stays = stays.select([*INDEX_COLUMNS, *[FOLD_GROUP] * grouped]).sort_by("stay_id")
        self.table = stays.select(INDEX_COLUMNS).combine_chunks()
        self._unit = "hospitals" if grouped else "patients"
        self._names = stays[FOLD_GROUP if grouped else "patient_id"]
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

    def thinned(self, plan: FoldPlan | None, fraction: float, seed: int) -> list[Fold]:
        """The folds, or without a plan one of all stays, training on a share of the patients.

        All folds and the retraining share one draw, so that a stay outside a fold was seen by
        that fold's model just if the retrained one saw it. The final calibration relies on that.
        """
        everyone = np.arange(len(self))
        folds = self.folds(plan) if plan else [Fold(everyone, everyone[:0])]
        if fraction == 1:
            return folds
        drawn = self._places(seed) < fraction
        folds = [Fold(fold.train[drawn[fold.train]], fold.validation) for fold in folds]
        if any(len(np.unique(self.labels[fold.train])) < 2 for fold in folds):
            raise UserError(
                f"train.fraction is {fraction:g}, which leaves a fold without a positive or a "
                "negative stay to train on. Raise it."
            )
        return folds

    def _places(self, seed: int) -> Array:
        """Each stay's patient's place, from 0 to 1, in a shuffle of those with the same outcome."""
        patient = pc.rank(self.table["patient_id"], tiebreaker="dense").to_numpy().astype(int) - 1
        positive = np.bincount(patient, self.labels) > 0
        places, generator = np.empty(len(positive)), np.random.default_rng([seed, 2])
        for alike in (positive, ~positive):
            places[alike] = (generator.permutation(alike.sum()) + 0.5) / alike.sum()
        return np.asarray(places[patient])

    @cached_property
    def _groups(self) -> Array:
        return np.asarray(pc.rank(self._names, tiebreaker="dense").to_numpy())

    def _deal(self, rows: Array, folds: int, seed: list[int], key: str) -> Array:
        """Shuffle the groups, order them by their positive and negative stays, and deal them."""
        labels = self.labels[rows]
        _, group = np.unique(self._groups[rows], return_inverse=True)
        positives, negatives = np.bincount(group, labels), np.bincount(group, 1 - labels)
        shuffle = np.random.default_rng(seed).random(len(positives))
        order = np.lexsort((shuffle, negatives, positives))
        if self._unit == "hospitals":
            fold_of = _balance(np.column_stack([positives, negatives]), order[::-1], folds)[group]
        else:
            fold_of = (np.argsort(order) % folds)[group]
        if any(len(set(fold_of[labels == label])) < folds for label in (0, 1)):
            raise UserError(
                f"The cohort is too small for {key}: {folds}. Each fold needs a positive and a "
                f"negative stay, and these {len(rows):,} development stays have "
                f"{np.count_nonzero(positives)} {self._unit} with a positive one and "
                f"{np.count_nonzero(negatives)} with a negative one. "
                f"Lower {key}, or prepare a wider cohort."
            )
        return np.asarray(fold_of)


def _balance(counts: Array, order: Array, folds: int) -> Array:
    """Hospitals differ too much in size to be dealt in turn, so each joins the emptiest fold."""
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    held, fold_of = np.zeros((folds, 2)), np.zeros(len(counts), int)
    for group in order:
        # A fold without one of the classes comes first.
        fold_of[group] = np.lexsort((held @ shares[group], (held > 0) @ shares[group]))[0]
        held[fold_of[group]] += shares[group]
    return fold_of
