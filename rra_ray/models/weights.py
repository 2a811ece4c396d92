"""Starting weights for layers that `torch.nn` does not have."""

import torch
from torch import Tensor, nn


def linear_weights(*shape: int, fan_in: int | Tensor) -> nn.Parameter:
    """Drawn as `nn.Linear` draws them."""
    return nn.Parameter(torch.empty(shape).uniform_(-1, 1) * fan_in**-0.5)
