"""What some layers of `torch.nn` need before they train here as they would in a plain loop."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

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


def needs_whole_batches(model: RiskModel, few: Features[Tensor]) -> bool:
    """Whether DDP's sum of gradients would miss something that it learns. This spoils the model."""
    prepare_layers(model, few)
    before = [buffer.clone() for buffer in model.network.buffers()]
    logits, weights = model(few), [own for own in model.parameters() if own.requires_grad]
    try:
        torch.autograd.grad(logits.sum(), weights, allow_unused=True)
    except RuntimeError:  # Reentrant checkpointing hides its weights from this, and from DDP.
        return True
    return not all(map(torch.equal, before, model.network.buffers())) or any(
        (isinstance(layer, _BatchNorm) and layer.training)
        or (isinstance(layer, _EMBEDDINGS) and (layer.max_norm or layer.scale_grad_by_freq))
        for layer in model.modules()
    )
