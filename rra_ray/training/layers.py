"""What some layers of `torch.nn` need before they train here as they would in a plain loop."""

from functools import partial

import torch
from torch import Tensor, nn

from rra_ray.data.features import Features
from rra_ray.models.risk_model import RiskModel

_EMBEDDINGS = (nn.Embedding, nn.EmbeddingBag)


@torch.no_grad()
def prepare_layers(model: RiskModel, few: Features[Tensor]) -> None:
    for layer in model.modules():
        if isinstance(layer, _EMBEDDINGS):
            layer.sparse = False  # The same gradients, in the only form that Adam takes.
        if isinstance(layer, nn.SyncBatchNorm):
            # Every worker sees the whole batch, so there is nothing to synchronise.
            layer.forward = partial(nn.BatchNorm1d.forward, layer)  # type: ignore
    model.eval()(few)  # Lazy layers get their weights.
    model.train()


@torch.no_grad()
def needs_whole_batches(model: RiskModel, few: Features[Tensor]) -> bool:
    """Whether it learns from a batch by more than its summed gradients. This spoils the model."""
    prepare_layers(model, few)
    before = [buffer.clone() for buffer in model.network.buffers()]
    model(few)
    return not all(map(torch.equal, before, model.network.buffers())) or any(
        isinstance(layer, _EMBEDDINGS) and (layer.max_norm or layer.scale_grad_by_freq)
        for layer in model.modules()
    )
