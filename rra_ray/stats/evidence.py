"""Several arms scored on the same stays, fit by fit, so that they can be compared in pairs."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rra_ray.data.features import Array
from rra_ray.stats.bootstrap import Bootstrap
from rra_ray.stats.intervals import Estimate, Level, Pool, Resampled, estimate
from rra_ray.stats.metrics import Ranking


class Stays:
    """Labelled stays, and the one set of resamples that every statistic on them shares."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame
        self.labels: Array = frame["label"].to_numpy(np.int8)
        self.rows: Array = np.arange(len(frame))
        self.positives = int(np.count_nonzero(self.labels))

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap(self.frame["patient_id"])

    def patients(self, rows: Array) -> int:
        return int(np.count_nonzero(np.bincount(self.bootstrap.patient_of[rows])))

    def rarer_patients(self, rows: Array) -> int:
        return min(self.patients(rows[self.labels[rows] == label]) for label in (0, 1))


@dataclass(frozen=True)
class Fit:
    """The place of one fitted model in every arm."""

    rows: Array
    block: int
    """Fits that score the same stays share a block."""
    seed: int


@dataclass(frozen=True)
class Evidence:
    stays: Stays
    fits: list[Fit]
    risks: dict[str, list[Array]]
    """For each arm and fit, the risks of that fit's rows."""
    outside: Collection[str] = ()
    """The arms that were not trained here, and so have no variance from training."""

    @cached_property
    def rankings(self) -> dict[str, list[Ranking]]:
        labels = [self.stays.labels[fit.rows] for fit in self.fits]
        return {arm: list(map(Ranking, labels, risks)) for arm, risks in self.risks.items()}

    def auc(self, arm: str) -> Estimate:
        """The mean over fits. Risks of different fits are never ranked together."""
        return self._estimate(self._aucs[arm], arm)

    def difference(self, first: str, second: str) -> Estimate:
        return self._estimate(self._aucs[first] - self._aucs[second], first, second)

    @cached_property
    def _aucs(self) -> dict[str, Resampled]:
        bootstrap, labels = self.stays.bootstrap, self.stays.labels
        return {
            arm: Resampled(
                np.array([ranking.auc for ranking in self.rankings[arm]]),
                np.array(
                    [
                        bootstrap.auc(fit.rows, labels[fit.rows], own)
                        for fit, own in zip(self.fits, risks, strict=True)
                    ]
                ),
            )
            for arm, risks in self.risks.items()
        }

    @cached_property
    def _levels(self) -> list[tuple[Level, Pool]]:
        block, seed = np.array([(fit.block, fit.seed) for fit in self.fits]).T
        each, whole = np.arange(len(block)), np.zeros(len(block))
        levels = Level(each, block), Level(block, whole, same_stays=False), Level(seed, whole)
        trained = [own for arm, own in self._aucs.items() if arm not in self.outside]
        return [(level, level.pool(trained)) for level in levels if level.freedom]

    @cached_property
    def _patients(self) -> int:
        return self.stays.rarer_patients(self.stays.rows)

    def _estimate(self, resampled: Resampled, *arms: str) -> Estimate:
        trained = sum(arm not in self.outside for arm in arms)
        return estimate(resampled, self._patients, self._levels, trained)
