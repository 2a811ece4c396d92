"""The weights of the fusion's inter step, on positive stays."""

import numpy as np
import torch

from rra_ray.analysis.explain.record import AttentionMap
from rra_ray.analysis.explain.sample import FoldSample
from rra_ray.config.train import TrialSettings
from rra_ray.data.features import Array
from rra_ray.models.fusion import Attentive
from rra_ray.models.smtaformer import SMTAFormer
from rra_ray.training.network import NetworkPredictor

_STAYS_AT_ONCE = 128


def has_attention(settings: TrialSettings) -> bool:
    return settings.model.kind == "smtaformer" and settings.model.fusion in ("saf", "dsaf")


@torch.no_grad()
def attention_map(samples: list[FoldSample]) -> AttentionMap | None:
    """The first fold's model reads the positive stays of all folds, so its mean rests on many."""
    if not isinstance(first := samples[0].predictor, NetworkPredictor):
        return None
    network = first.model.network
    if not (isinstance(network, SMTAFormer) and isinstance(network.fusion, Attentive)):
        return None
    heads_HC = np.concatenate([_weights(samples[0], sample) for sample in samples]).mean(0)
    overall_C = np.concatenate([_weights(sample, sample) for sample in samples]).mean((0, 1))
    channels = list(first.model.scaler.layout.channels)
    return AttentionMap(channels=channels, heads=heads_HC.tolist(), overall=overall_C.tolist())


def _weights(model_of: FoldSample, stays_of: FoldSample) -> Array:
    assert isinstance(model_of.predictor, NetworkPredictor)
    model = model_of.predictor.model
    assert isinstance(model.network, SMTAFormer) and isinstance(model.network.fusion, Attentive)
    positives = stays_of.features.take(stays_of.labels == 1).map(torch.from_numpy)
    weights = [
        model.network.fusion.weights(*model.network.encode(model.scaler(positives.take(rows))))
        for rows in torch.arange(len(positives.static_BS)).split(_STAYS_AT_ONCE)
    ]
    return torch.cat(weights).double().numpy()
