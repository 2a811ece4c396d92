"""Running stored models over many stays, in pieces that bound memory and fill every core."""

import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import torch

from rra_ray.config.train import TrialSettings
from rra_ray.cores import allowed_cores
from rra_ray.data.features import Array, Features, encode
from rra_ray.data.manifest import Manifest
from rra_ray.data.schema import Schema
from rra_ray.errors import UserError
from rra_ray.stats.calibration import Calibration, safe_logit
from rra_ray.storage import Location
from rra_ray.study.compatibility import with_static_columns
from rra_ray.study.final_model import ModelCard, read_card
from rra_ray.study.study import Study
from rra_ray.training.classical import ClassicalPredictor
from rra_ray.training.learner import Predictor

_PIECE_STAYS = 1024
Item = TypeVar("Item")
Result = TypeVar("Result")
Run = Callable[[TrialSettings, Predictor, Features[Array]], Array]
"""Gives a risk for each stay, or several rows of them."""


class FoldModels(NamedTuple):
    """Models with the same settings."""

    settings: TrialSettings
    predictors: Sequence[Predictor]


def load_models(study: Study, settings: TrialSettings, weights: Sequence[Location]) -> FoldModels:
    return FoldModels(settings, [study.predictor(settings, file) for file in weights])


def score(
    study: Study,
    settings: TrialSettings,
    weights: Sequence[Location],
    stays: pa.Table,
    run: Run | None = None,
) -> Array:
    """Uncalibrated risks, a row for each file of weights."""
    return score_each(study.manifest, [load_models(study, settings, weights)], stays, run)[0]


class FinalModel:
    """The study's model, held in memory."""

    def __init__(self, study: Study, card: ModelCard) -> None:
        self.card, self._manifest = card, study.manifest
        self._members = [
            load_models(study, member.settings, card.weights(study, place))
            for place, member in enumerate(card.members)
        ]
        self.predictors = [own.predictors for own in self._members]
        # `predict` holds no lock, and `tune` removes the card before it touches the weights.
        if read_card(study) != card:
            raise UserError(
                f"The model of {study.path} was replaced meanwhile; run the command again."
            )

    def risks(self, stays: pa.Table, run: Run | None = None) -> Array:
        logits = np.zeros(len(stays))
        # A `run` gives many rows for each model, so those of all members could fill the memory.
        each = chain.from_iterable(
            score_each(self._manifest, members, stays, run)
            for members in ([[own] for own in self._members] if run else [self._members])
        )
        for member, risks in zip(self.card.members, each, strict=True):
            mean = np.mean(list(map(Calibration.logits, member.fits, safe_logit(risks))), 0)
            logits = logits + member.weight * mean
        return self.card.calibration.risks(logits)


def score_final(study: Study, card: ModelCard, stays: pa.Table, run: Run | None = None) -> Array:
    """The final model's calibrated risks."""
    return FinalModel(study, card).risks(stays, run)


def score_each(
    manifest: Manifest, members: Sequence[FoldModels], stays: pa.Table, run: Run | None = None
) -> list[Array]:
    """For each member, its models' uncalibrated risks. What they read alike is prepared once."""
    stays, starts = with_static_columns(stays, manifest), range(0, len(stays), _PIECE_STAYS)
    groups: dict[object, dict[int, FoldModels]] = defaultdict(dict)
    for place, own in enumerate(members):
        groups[own.settings.inputs, _takes_turns(own.settings)][place] = own
    risks: dict[int, Array] = {}
    for group in groups.values():
        alike = list(group.values())
        work = partial(_score_piece, manifest.columns, alike, run)
        pieces = (stays.slice(start, _PIECE_STAYS) for start in starts)
        done = zip(*map_on_cores(work, pieces, alike[0].settings), strict=True)
        risks |= {place: np.concatenate(own, -1) for place, own in zip(group, done, strict=True)}
    for rows in risks.values():
        if broken := np.count_nonzero(~np.isfinite(rows.reshape(-1, len(stays))).all(0)):
            raise UserError(f"The model gives no number for {broken:,} stays; check their values.")
    return [risks[place] for place in range(len(members))]


def _score_piece(
    schema: Schema, members: Sequence[FoldModels], run: Run | None, stays: pa.Table
) -> list[Array]:
    features = encode(stays, schema, members[0].settings.inputs)
    summaries: dict[bytes, Array] = {}

    def risks(settings: TrialSettings, predictor: Predictor) -> Array:
        if run:
            return run(settings, predictor, features)
        if not isinstance(predictor, ClassicalPredictor):
            return predictor(features)
        # Summarisers in the same state give the same columns.
        if (state := pickle.dumps(predictor.summarise)) not in summaries:
            summaries[state] = predictor.summarise(features)
        # A user's estimator may write into what it is given.
        return predictor.risks(summaries[state].copy())

    return [np.array([risks(settings, own) for own in models]) for settings, models in members]


def _takes_turns(settings: TrialSettings) -> bool:
    """Classical libraries bring their own threads, and a user's module may keep state."""
    return bool(settings.model.classical or settings.model.import_paths)


def map_on_cores(
    work: Callable[[Item], Result], items: Iterable[Item], settings: TrialSettings
) -> list[Result]:
    """A network's operations are too small to share, so each core takes whole items."""
    if _takes_turns(settings):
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
