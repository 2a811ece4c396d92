"""Swaps among a classical model's summaries."""

import numpy as np

from rra_ray.data.features import Array, Features
from rra_ray.training.classical import ClassicalPredictor


class ClassicalSwaps:
    def __init__(self, predictor: ClassicalPredictor, features: Features[Array]) -> None:
        self._risks, self._summarise = predictor.risks, predictor.summarise
        self._own = self._summarise(features)
        self._input_of = self._summarise.input_of_column()

    def intact(self) -> Array:
        return self._risks(self._own)

    def swapped(self, donors: Features[Array], inputs: int) -> Array:
        theirs, risks_IB = self._summarise(donors), np.empty((inputs, len(self._own)))
        for index in range(inputs):
            columns = np.flatnonzero(self._input_of == index)
            risks_IB[index] = self._with(columns, theirs[:, columns])
        return risks_IB

    def with_codes(self, codes_BK: Array) -> Array:
        columns = np.arange(len(self._input_of), self._own.shape[1])
        return self._with(columns, self._summarise.codes(codes_BK))

    def _with(self, columns: Array, values: Array) -> Array:
        kept, self._own[:, columns] = self._own[:, columns], values
        risks = self.intact()
        self._own[:, columns] = kept
        return risks
