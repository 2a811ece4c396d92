"""A random forest, stored with skops."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import skops.io
import torch
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from rra_ray.config.model import ModelSettings
from rra_ray.data.features import Array
from rra_ray.models.classical.classifier import Sample

_TRUSTED_TYPES = ["sklearn.tree._tree.Tree"]
_LEAF = -1


@dataclass(frozen=True)
class Forest:
    trees: list[DecisionTreeClassifier]

    @classmethod
    def fit(cls, settings: ModelSettings, sample: Sample, seed: int) -> Self:
        forest = RandomForestClassifier(
            settings.trees,
            min_samples_leaf=settings.min_leaf,
            max_features=settings.feature_share or "sqrt",
            n_jobs=torch.get_num_threads(),
            random_state=seed,
        )
        # A split reads one column at a time.
        forest.fit(np.asfortranarray(sample.summaries), sample.labels, sample.weights)
        return cls(forest.estimators_)

    def logits(self, summaries: Array) -> Array:
        summaries = np.ascontiguousarray(summaries, np.float32)
        if summaries.shape[1] != self.trees[0].n_features_in_:
            raise ValueError("The forest was fitted to other summaries.")
        votes = sum(tree.predict_proba(summaries, check_input=False)[:, 1] for tree in self.trees)
        # Half a vote on each side keeps a unanimous forest off 0 and 1.
        return np.asarray(np.log((votes + 0.5) / (len(self.trees) - votes + 0.5)))

    def dumps(self) -> bytes:
        return bytes(skops.io.dumps(self.trees))

    @classmethod
    def loads(cls, content: bytes) -> Self:
        trees = list(skops.io.loads(content, trusted=_TRUSTED_TYPES))
        if not all(map(_stays_in_bounds, trees)):
            raise ValueError("a tree points outside its own nodes or columns")
        return cls(trees)


def _stays_in_bounds(tree: Any) -> bool:
    """scikit-learn follows a tree's indices unchecked, which is why skops distrusts the type."""
    if type(tree) is not DecisionTreeClassifier or tree.tree_.node_count < 1:
        return False
    nodes = tree.tree_
    splits = np.flatnonzero(nodes.children_left != _LEAF)
    children = np.stack([nodes.children_left[splits], nodes.children_right[splits]])
    columns = nodes.feature[splits]
    return bool(
        ((splits < children) & (children < nodes.node_count)).all()
        and ((columns >= 0) & (columns < tree.n_features_in_)).all()
    )
