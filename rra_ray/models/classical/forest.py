"""A random forest: grown by scikit-learn, kept and scored as plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch

from rra_ray.config.model import ModelSettings
from rra_ray.data.features import Array
from rra_ray.models.classical.classifier import Sample

# So many pairs of a tree and a stay descend together, which keeps their arrays in cache.
_STAYS, _TREES = 1024, 32


@dataclass
class Forest:
    """The nodes of all trees, numbered in one sequence."""

    thread_safe = True

    roots: Array
    children: Array
    """Nodes x 2: where a value above the threshold goes, then any other. A leaf leads to itself."""
    column: Array
    threshold: Array
    unknown_is_low: Array
    vote: Array
    """The share of positive stays."""

    def __post_init__(self) -> None:
        nodes = np.arange(len(self.children))[:, None]
        onward = (nodes < self.children) & (self.children < len(nodes))
        if not (onward.all(1) | (self.children == nodes).all(1)).all():
            raise ValueError("a tree points backwards or outside its nodes")
        # Each summary comes twice: unknown as NaN, which is never low, and as minus infinity.
        self._places = 2 * self.column.astype(np.intp) + self.unknown_is_low

    @classmethod
    def fit(cls, settings: ModelSettings, sample: Sample, seed: int) -> Self:
        from sklearn.ensemble import RandomForestClassifier

        forest = RandomForestClassifier(
            settings.trees,
            min_samples_leaf=settings.min_leaf,
            max_features=settings.feature_share or "sqrt",
            n_jobs=max(sample.threads, torch.get_num_threads()),
            random_state=seed,
        )
        # A split reads one column at a time.
        forest.fit(np.asfortranarray(sample.summaries), sample.labels, sample.weights)
        return cls.of_trees([estimator.tree_ for estimator in forest.estimators_])

    @classmethod
    def of_trees(cls, trees: Sequence[Any]) -> Self:
        def joined(name: str) -> Array:
            return np.concatenate([getattr(tree, name) for tree in trees])

        sizes = [len(tree.feature) for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        children = np.column_stack([joined("children_right"), joined("children_left")])
        shifted = children + roots.repeat(sizes)[:, None]
        return cls(
            roots=roots,
            children=np.where(children < 0, np.arange(sum(sizes))[:, None], shifted),
            column=joined("feature").clip(0).astype(np.int32),
            threshold=joined("threshold"),
            unknown_is_low=joined("missing_go_to_left").astype(bool),
            vote=joined("value")[:, 0, 1],
        )

    def logits(self, summaries: Array) -> Array:
        votes = np.zeros(len(summaries))
        for start in range(0, len(summaries), _STAYS):
            known = summaries[start : start + _STAYS].astype(np.float32)
            stays = np.stack([known, np.fmax(known, -np.inf)], axis=2, dtype=float)
            for tree in range(0, len(self.roots), _TREES):
                leaves = self._leaves(self.roots[tree : tree + _TREES], stays)
                for own in self.vote.take(leaves):
                    votes[start : start + _STAYS] += own
        # Half a vote on each side keeps a unanimous forest off 0 and 1.
        return np.asarray(np.log((votes + 0.5) / (len(self.roots) - votes + 0.5)))

    def _leaves(self, roots: Array, stays: Array) -> Array:
        """Trees x stays."""
        nodes = roots.repeat(len(stays))
        leaves, pending = nodes.copy(), np.arange(len(nodes))
        rows = np.tile(np.arange(0, stays.size, stays[0].size), len(roots))
        while len(nodes):
            # Setting aside those that have arrived costs as much as a level, so do it seldom.
            for _ in range(4):
                low = stays.take(rows + self._places.take(nodes)) <= self.threshold.take(nodes)
                nodes = self.children.take(2 * nodes + low)
            leaves[pending] = nodes
            going = np.flatnonzero(self.children.take(2 * nodes) != nodes)
            nodes, rows, pending = nodes.take(going), rows.take(going), pending.take(going)
        return leaves.reshape(len(roots), -1)
