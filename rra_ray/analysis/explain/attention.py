"""The weights of the fusion's inter step, on positive stays."""

import numpy as np
import torch

from rra_ray.analysis.explain.record import AttentionMap
from rra_ray.analysis.explain.sample import FoldSample
from rra_ray.analysis.explain.swaps import pieces
from rra_ray.analysis.explain.swaps.smtaformer import encode_in_parts
from rra_ray.config.train import TrialSettings
from rra_ray.data.features import Array
from rra_ray.models.fusion import Attentive
from rra_ray.models.smtaformer import SMTAFormer
from rra_ray.study.scoring import map_on_cores
from rra_ray.training.network import NetworkPredictor


def has_attention(settings: TrialSettings) -> bool:
    return settings.model.kind == "smtaformer" and settings.model.fusion in ("saf", "dsaf")


def attention_map(samples: list[FoldSample], settings: TrialSettings) -> AttentionMap | None:
    """The first fold's model reads the positive stays of all folds, so its mean rests on many."""
    if not isinstance(first := samples[0].predictor, NetworkPredictor):
        return None
    network = first.model.network
    if not (isinstance(network, SMTAFormer) and isinstance(network.fusion, Attentive)):
        return None
    if not (channels := list(first.model.scaler.layout.channels)):
        return None
    pairs = [(samples[0], own) for own in samples] + [(own, own) for own in samples[1:]]
    weights = map_on_cores(lambda pair: _weights(*pair, settings), pairs, settings)
    heads_HC = np.concatenate(weights[: len(samples)]).mean(0)
    overall_C = np.concatenate([weights[0], *weights[len(samples) :]]).mean((0, 1))
    return AttentionMap(channels=channels, heads=heads_HC.tolist(), overall=overall_C.tolist())


def _weights(model_of: FoldSample, stays_of: FoldSample, settings: TrialSettings) -> Array:
    assert isinstance(model_of.predictor, NetworkPredictor)
    model = model_of.predictor.model
    assert isinstance(model.network, SMTAFormer) and isinstance(model.network.fusion, Attentive)
    positives = stays_of.features.take(stays_of.labels == 1).map(torch.from_numpy)
    weights, channels = [], len(model.scaler.layout.channels)
    with model.scoring():
        for rows in pieces(len(positives.static_BS), settings):
            encoded = encode_in_parts(model.network, model.scaler(positives.take(rows)), channels)
            weights.append(model.network.fusion.weights(*encoded))
    return torch.cat(weights).double().numpy()
