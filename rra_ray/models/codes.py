"""Diagnosis codes as vectors: learned, or read from the user's file."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from rra_ray.config.model import ModelSettings
from rra_ray.data.features import Array
from rra_ray.errors import UserError
from rra_ray.models.inputs import Inputs, Layout
from rra_ray.models.precision import no_autocast


class StaticColumns(nn.Module):
    """The demographics, then the sum of the stay's code vectors: B x `width`."""

    def __init__(self, settings: ModelSettings, layout: Layout) -> None:
        super().__init__()
        self.width = layout.static_width
        self.vectors: nn.Parameter | None = None
        if layout.codes:
            self.width += settings.code_width
            # A stay has about ten codes; their sum starts below the scale of the other inputs.
            vectors = 0.1 * torch.randn(len(layout.codes), settings.code_width)
            self.vectors = nn.Parameter(vectors, requires_grad=not settings.code_embeddings)

    def forward(self, inputs: Inputs) -> Tensor:
        if self.vectors is None:
            return inputs.static_BS
        # A product, as the backward pass of a lookup can read sizes back from the GPU.
        with no_autocast(self.vectors):
            summed = code_indicators(inputs.codes_BK, len(self.vectors)).to(self.vectors)
            return torch.cat([inputs.static_BS, summed @ self.vectors], dim=1)


def code_indicators(codes_BK: Tensor, vocabulary: int) -> Tensor:
    """B x vocabulary, 1 where the stay has the code."""
    indicators = torch.zeros(len(codes_BK), 1 + vocabulary, device=codes_BK.device)
    return indicators.scatter(1, codes_BK.long(), 1.0)[:, 1:]


def load_code_vectors(
    networks: Sequence[nn.Module], settings: ModelSettings, vectors: Array | None
) -> None:
    """Before training only: afterwards the vectors travel with the weights."""
    if vectors is None:
        return
    modules = [module for network in networks for module in network.modules()]
    tables = [module.vectors for module in modules if isinstance(module, StaticColumns)]
    if not tables:
        raise UserError(f"model.code_embeddings is set, but {settings.kind} has no StaticColumns.")
    if (width := vectors.shape[1]) != settings.code_width:
        raise UserError(
            f"{settings.code_embeddings} holds vectors {width} wide, but model.code_width is "
            f"{settings.code_width}; set it to {width}."
        )
    for table in tables:
        if table is not None:
            table.data.copy_(torch.tensor(vectors))
