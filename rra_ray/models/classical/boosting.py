"""LightGBM, kept in the text format that its releases share."""

from dataclasses import dataclass
from typing import Self

import lightgbm
import numpy as np

from rra_ray.config.model import ModelSettings
from rra_ray.data.features import Array
from rra_ray.models.classical.classifier import Sample


@dataclass
class Boosting:
    thread_safe = True

    text: Array
    """Its bytes."""

    def __post_init__(self) -> None:
        self.estimator = lightgbm.Booster(model_str=self.text.tobytes().decode())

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
        booster = lightgbm.train(options, stays, settings.trees, keep_training_booster=True)
        return cls(np.frombuffer(booster.model_to_string().encode(), np.uint8))

    def logits(self, summaries: Array) -> Array:
        return np.asarray(self.estimator.predict(summaries, raw_score=True))
