"""Each stay's strongest inputs: by how much its log-odds would differ if one were typical.

Axes: I inputs (the study's channels, its static features, then the stay's own codes), B stays.
"""

from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rra_ray.analysis.explain.swaps import input_names, pieces, prepare_swaps
from rra_ray.analysis.explain.typical import typical_stay
from rra_ray.config.train import InputSettings, TrialSettings
from rra_ray.data.features import Array, Features, code_numbers, encode, select_columns
from rra_ray.data.schema import Schema
from rra_ray.errors import UserError
from rra_ray.stats.calibration import safe_logit
from rra_ray.study.compatibility import with_static_columns
from rra_ray.study.final_model import ModelCard
from rra_ray.study.scoring import score_final
from rra_ray.study.study import Study
from rra_ray.training.learner import Predictor

_STAYS_AT_ONCE = 8192
_DECIMALS = 3


def score_with_reasons(
    study: Study, card: ModelCard, stays: pa.Table, count: int
) -> tuple[Array, pd.DataFrame]:
    """The final model's risks, and three columns for each of `count` reasons."""
    schema = _columns_read(study.manifest.columns, [own.settings.inputs for own in card.members])
    try:
        development = study.dataset().read("development")
    except UserError as error:
        raise UserError(f"Reasons compare a stay with the development stays. {error}") from None
    typical, stays = typical_stay(development, schema), with_static_columns(stays, study.manifest)
    codes_BK, risks, frames = code_numbers(stays, schema.codes), [], []
    run = partial(_swapped_risks, study.manifest.columns, schema, typical, codes_BK.shape[1])
    for start in range(0, len(stays), _STAYS_AT_ONCE):
        own = stays.slice(start, _STAYS_AT_ONCE)
        intact_B, *swapped_IB = score_final(study, card, own, run)
        effects_IB = safe_logit(intact_B) - safe_logit(np.array(swapped_IB))
        names_IB = _names(own, schema, codes_BK[start : start + _STAYS_AT_ONCE])
        risks.append(intact_B)
        frames.append(strongest(names_IB, effects_IB, count))
    return np.concatenate(risks), pd.concat(frames, ignore_index=True)


def strongest(names_IB: Array, effects_IB: Array, count: int) -> pd.DataFrame:
    """An input that changes nothing is no reason, so a stay may have fewer."""
    order_IB = np.argsort(-np.abs(effects_IB), axis=0, kind="stable")
    stays, columns = np.arange(effects_IB.shape[1]), {}
    for rank, rows in enumerate(order_IB[:count], start=1):
        effects = pd.Series(effects_IB[rows, stays].round(_DECIMALS))
        directions = pd.Series(np.where(effects > 0, "raises", "lowers"))
        own = {"reason": pd.Series(names_IB[rows, stays]), "direction": directions}
        for name, values in (own | {"effect": effects}).items():
            columns[f"{name}_{rank}"] = values.where(effects != 0)
    return pd.DataFrame(columns)


def _columns_read(schema: Schema, inputs: list[InputSettings]) -> Schema:
    """By any member of the model."""
    read = [select_columns(schema, own) for own in inputs]
    return Schema(
        hours=schema.hours,
        channels=tuple(dict.fromkeys(channel for own in read for channel in own.channels)),
        static=tuple(dict.fromkeys(feature for own in read for feature in own.static)),
        codes=max(own.codes for own in read),
    )


def _swapped_risks(
    trained: Schema,
    read: Schema,
    typical: pa.Table,
    most_codes: int,
    settings: TrialSettings,
    predictor: Predictor,
    features: Features[Array],
) -> Array:
    """A row for the stays as they are, then for each input, whether this member reads it or not."""
    names = input_names(read)
    columns = select_columns(trained, settings.inputs)
    rows = [1 + names.index(name) for name in input_names(columns)]
    donor = encode(typical, trained, settings.inputs)
    risks = np.empty((1 + len(names) + most_codes, len(features.static_BS)))
    for piece in pieces(risks.shape[1], settings):
        swaps = prepare_swaps(predictor, settings, own := features.take(piece))
        risks[:, piece] = swaps.intact()
        risks[rows, piece] = swaps.swapped(donor, len(rows))
        for place in np.flatnonzero(own.codes_BK.any(0)):
            others_BK = np.pad(np.delete(own.codes_BK, place, axis=1), ((0, 0), (0, 1)))
            risks[1 + len(names) + place, piece] = swaps.with_codes(others_BK)
    return risks


def _names(stays: pa.Table, schema: Schema, codes_BK: Array) -> Array:
    """What is missing can be a reason, and must not pass for a reading."""

    def either(name: str, known: Array, lack: str) -> Array:
        return np.array([f"{name} ({lack})", name], object).take(known.astype(int))

    names = []
    for channel in schema.channels:
        series_BT = pc.list_flatten(stays[channel.name]).to_numpy().reshape(len(stays), -1)
        names.append(either(channel.name, ~np.isnan(series_BT).all(1), "not measured"))
    for feature in schema.static:
        known = ~np.asarray(pc.is_null(stays[feature.name], nan_is_null=True))
        names.append(either(feature.name, known, "unknown"))
    codes = np.array(["", *(f"code {code}" for code in schema.codes)], object)
    return np.array([*names, *codes[codes_BK.T]])
