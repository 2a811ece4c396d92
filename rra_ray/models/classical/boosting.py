"""LightGBM, stored in its own text format."""

from dataclasses import dataclass
from typing import Self

import lightgbm
import numpy as np

from rra_ray.config.model import ModelSettings
from rra_ray.data.features import Array
from rra_ray.models.classical.classifier import Sample


@dataclass(frozen=True)
class Boosting:
    booster: lightgbm.Booster

    @classmethod
    def fit(cls, settings: ModelSettings, sample: Sample, seed: int) -> Self:
        options = {
            "objective": "binary",
            "learning_rate": settings.shrinkage,
            "num_leaves": settings.leaves,
            "min_data_in_leaf": settings.min_leaf,
            "feature_fraction": settings.feature_share or 0.3,
            "extra_trees": settings.random_splits,
            "max_bin": 63,
            "seed": seed,
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
        }
        stays = lightgbm.Dataset(sample.summaries, sample.labels, weight=sample.weights)
        return cls(lightgbm.train(options, stays, settings.trees))

    def logits(self, summaries: Array) -> Array:
        return np.asarray(self.booster.predict(summaries, raw_score=True))

    def dumps(self) -> bytes:
        return self.booster.model_to_string().encode()

    @classmethod
    def loads(cls, content: bytes) -> Self:
        return cls(lightgbm.Booster(model_str=content.decode()))
