"""Several arms scored on the same stays, fit by fit, so that they can be compared in pairs."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import entr

from rra_ray.config.objective import Objective
from rra_ray.data.features import Array
from rra_ray.stats.bootstrap import Bootstrap
from rra_ray.stats.intervals import Estimate, Interval, Level, Pool, Resampled, estimate
from rra_ray.stats.metrics import Ranking, log_losses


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
    objective: Objective = Objective.AUC
    shifts: dict[str, list[float]] | None = None
    """For each arm and fit, what log loss takes from the logits."""

    @cached_property
    def rankings(self) -> dict[str, list[Ranking]]:
        labels = [self.stays.labels[fit.rows] for fit in self.fits]
        return {arm: list(map(Ranking, labels, risks)) for arm, risks in self.risks.items()}

    @cached_property
    def unit(self) -> float:
        """The measure's range from no skill to a perfect model, against the AUC's 0.5."""
        share = self.stays.positives / len(self.stays)
        entropy = float(entr(share) + entr(1 - share))
        return 2 * {"auc": 0.5, "auprc": 1 - share, "log_loss": entropy}[self.objective]

    @cached_property
    def by_auc(self) -> "Evidence":
        return self if self.objective is Objective.AUC else replace(self, objective=Objective.AUC)

    def auc(self, arm: str) -> Estimate:
        return self.by_auc.mean(arm)

    def mean(self, arm: str) -> Estimate:
        """The objective's mean over fits. Risks of different fits are never ranked together."""
        return self._estimate(self._values[arm], arm)

    def interval(self, arm: str) -> Interval:
        mean = self.mean(arm)
        return mean.share_interval() if self.objective.sign > 0 else mean.loss_interval()

    def difference(self, first: str, second: str) -> Estimate:
        return self._estimate(self._values[first] - self._values[second], first, second)

    @cached_property
    def _values(self) -> dict[str, Resampled]:
        fits = range(len(self.fits))
        measured = {arm: [self._measure(arm, fit) for fit in fits] for arm in self.risks}
        return {
            arm: Resampled(*map(np.array, zip(*own, strict=True))) for arm, own in measured.items()
        }

    def _measure(self, arm: str, fit: int) -> tuple[float, Array]:
        """On the stays as they are, and in each resample."""
        bootstrap, rows, risks = self.stays.bootstrap, self.fits[fit].rows, self.risks[arm][fit]
        labels = self.stays.labels[rows]
        if self.objective is Objective.LOG_LOSS:
            losses = log_losses(labels, risks, self.shifts[arm][fit] if self.shifts else 0)
            return float(losses.mean()), bootstrap.mean(rows, losses)
        if self.objective is Objective.AUPRC:
            return self.rankings[arm][fit].auprc, bootstrap.auprc(rows, labels, risks)
        return self.rankings[arm][fit].auc, bootstrap.auc(rows, labels, risks)

    @cached_property
    def _levels(self) -> list[tuple[Level, Pool]]:
        block, seed = np.array([(fit.block, fit.seed) for fit in self.fits]).T
        each, whole = np.arange(len(block)), np.zeros(len(block))
        levels = Level(each, block), Level(block, whole, same_stays=False), Level(seed, whole)
        trained = [own for arm, own in self._values.items() if arm not in self.outside]
        return [(level, level.pool(trained)) for level in levels if level.freedom]

    @cached_property
    def _patients(self) -> int:
        return self.stays.rarer_patients(self.stays.rows)

    def _estimate(self, resampled: Resampled, *arms: str) -> Estimate:
        trained = sum(arm not in self.outside for arm in arms)
        return estimate(resampled, self._patients, self._levels, trained, self.unit)
