"""Running stored models over many stays, in pieces that bound memory and fill every core."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import pyarrow as pa
import torch

from rra_ray.config.train import TrialSettings
from rra_ray.cores import allowed_cores
from rra_ray.data.features import Array, Features, encode
from rra_ray.data.schema import Schema
from rra_ray.errors import UserError
from rra_ray.stats.calibration import Calibration, safe_logit
from rra_ray.storage import Location
from rra_ray.study.compatibility import with_static_columns
from rra_ray.study.final_model import ModelCard, read_card
from rra_ray.study.study import Study
from rra_ray.training.learner import Predictor

_PIECE_STAYS = 1024
Item = TypeVar("Item")
Result = TypeVar("Result")
Run = Callable[[TrialSettings, Predictor, Features[Array]], Array]
"""Gives a risk for each stay, or several rows of them."""


def _as_they_are(settings: TrialSettings, predictor: Predictor, features: Features[Array]) -> Array:
    return predictor(features)


def score(
    study: Study,
    settings: TrialSettings,
    weights: Sequence[Location],
    stays: pa.Table,
    run: Run = _as_they_are,
) -> Array:
    """Uncalibrated risks, a row for each file of weights."""
    predictors = [study.predictor(settings, file) for file in weights]
    stays = with_static_columns(stays, study.manifest)
    return _score(study.manifest.columns, settings, predictors, stays, run)


class FinalModel:
    """The study's model, held in memory."""

    def __init__(self, study: Study, card: ModelCard) -> None:
        self.card, self._manifest = card, study.manifest
        self.predictors = [
            [study.predictor(member.settings, file) for file in card.weights(study, place)]
            for place, member in enumerate(card.members)
        ]
        # `predict` holds no lock, and `tune` removes the card before it touches the weights.
        if read_card(study) != card:
            raise UserError(
                f"The model of {study.path} was replaced meanwhile; run the command again."
            )

    def risks(self, stays: pa.Table, run: Run = _as_they_are) -> Array:
        stays, logits = with_static_columns(stays, self._manifest), np.zeros(len(stays))
        for member, own in zip(self.card.members, self.predictors, strict=True):
            each = safe_logit(_score(self._manifest.columns, member.settings, own, stays, run))
            mean = np.mean(list(map(Calibration.logits, member.fits, each)), 0)
            logits = logits + member.weight * mean
        return self.card.calibration.risks(logits)


def score_final(study: Study, card: ModelCard, stays: pa.Table, run: Run = _as_they_are) -> Array:
    """The final model's calibrated risks."""
    return FinalModel(study, card).risks(stays, run)


def _score(
    schema: Schema,
    settings: TrialSettings,
    predictors: Sequence[Predictor],
    stays: pa.Table,
    run: Run,
) -> Array:
    def score_piece(start: int) -> Array:
        features = encode(stays.slice(start, _PIECE_STAYS), schema, settings.inputs)
        return np.array([run(settings, predictor, features) for predictor in predictors])

    starts = range(0, len(stays), _PIECE_STAYS)
    risks: Array = np.concatenate(map_on_cores(score_piece, starts, settings), axis=-1)
    if broken := np.count_nonzero(~np.isfinite(risks.reshape(-1, len(stays))).all(0)):
        raise UserError(f"The model gives no number for {broken:,} stays; check their values.")
    return risks


def map_on_cores(
    work: Callable[[Item], Result], items: Iterable[Item], settings: TrialSettings
) -> list[Result]:
    """A network's operations are too small to share, so each core takes whole items."""
    # Classical libraries bring their own threads, and a user's module may keep state.
    if settings.model.classical or settings.model.import_paths:
        return list(map(work, items))
    cores = torch.get_num_threads()
    pool = ThreadPoolExecutor(min(cores, allowed_cores()), initializer=_work_alone)
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)


def _work_alone() -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
