"""CatBoost's symmetric trees: grown by that library, kept and scored as plain arrays."""

import json
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
from scipy.special import logit

from rra_ray.config.model import ModelSettings
from rra_ray.data.features import Array
from rra_ray.models.classical.classifier import Sample

_STAYS_IN_CACHE = 1024


@dataclass
class SymmetricTrees:
    """Each level of a tree asks one question, so the answers are the bits of a leaf's number."""

    thread_safe = True

    column: Array
    """Levels x trees, like `threshold`. An unknown number is never above a threshold."""
    threshold: Array
    leaves: Array
    """Trees x leaves."""
    bias: Array

    @classmethod
    def fit(cls, settings: ModelSettings, sample: Sample, seed: int) -> Self:
        from catboost import CatBoostClassifier, Pool

        if not (np.fmax.reduce(sample.summaries) > sample.summaries).any():
            # CatBoost refuses columns that are all constant. One leaf holds the log-odds.
            bias = logit(np.average(sample.labels, weights=sample.weights))
            return cls(np.zeros((0, 1), np.int32), np.zeros((0, 1)), np.zeros((1, 1)), bias)
        model = CatBoostClassifier(
            iterations=settings.trees,
            learning_rate=settings.shrinkage,
            depth=settings.symmetric_depth,
            rsm=settings.feature_share or 0.3,
            border_count=32,
            boost_from_average=True,
            random_seed=seed,
            thread_count=1,
            logging_level="Silent",
            allow_writing_files=False,
        )
        stays = Pool(sample.summaries, sample.labels, weight=sample.weights, thread_count=1)
        return cls.of_model(model.fit(stays))

    @classmethod
    def of_model(cls, model: Any) -> Self:
        with TemporaryDirectory() as folder:
            model.save_model(file := f"{folder}/model.json", format="json")
            trees = json.loads(Path(file).read_text())["oblivious_trees"]
        levels = max(len(tree["splits"] or ()) for tree in trees)
        # A tree that stopped short answers no to its further questions.
        column = np.zeros((levels, len(trees)), np.int32)
        threshold = np.full(column.shape, np.inf, np.float32)
        leaves = np.zeros((len(trees), 2**levels))
        for index, tree in enumerate(trees):
            leaves[index, : len(tree["leaf_values"])] = tree["leaf_values"]
            for level, split in enumerate(tree["splits"] or ()):
                column[level, index] = split["float_feature_index"]
                threshold[level, index] = split["border"]
        scale, bias = model.get_scale_and_bias()
        return cls(column, threshold, scale * leaves, np.array(bias))

    def logits(self, summaries: Array) -> Array:
        logits = np.empty(len(summaries))
        first_leaf = np.arange(0, self.leaves.size, self.leaves.shape[1])[:, None]
        for start in range(0, len(summaries), _STAYS_IN_CACHE):
            part = slice(start, start + _STAYS_IN_CACHE)
            columns = np.ascontiguousarray(summaries[part].T, np.float32)
            leaf = np.zeros((len(self.leaves), columns.shape[1]), np.uint16)
            for column, threshold in zip(self.column[::-1], self.threshold[::-1], strict=True):
                leaf += leaf + (columns[column] > threshold[:, None])
            logits[part] = self.leaves.take(first_leaf + leaf).sum(0)
        return np.asarray(logits + self.bias)
