"""A 1-D convolution that keeps columns last, with G sets of weights: one, or one a channel.

It treats a sequence as a channels-last image one row high. `nn.Conv1d` would copy its input and
output into another layout, which takes a CPU longer than the convolution.
"""

from torch import Tensor, nn
from torch.nn import functional

from rra_ray.models.weights import linear_weights


class Convolution(nn.Module):
    def __init__(
        self, width: int, filters: int, kernel: int, *, padded: bool, groups: int = 1
    ) -> None:
        super().__init__()
        self.kernel, self.padded, self.groups = kernel, padded, groups
        self.weight = linear_weights(groups * filters, 1, kernel, width, fan_in=kernel * width)
        self.bias = linear_weights(groups * filters, fan_in=kernel * width)

    def forward(self, sequence: Tensor) -> Tensor:
        """Slides along the last axis but one. With groups, the first axis is G."""
        sequence_GNTD = sequence.reshape(self.groups, -1, *sequence.shape[-2:])
        image = sequence_GNTD.movedim(0, 2).flatten(2)[:, None].movedim(3, 1)
        before = (self.kernel - 1) // 2 if self.padded else 0
        if self.padded and self.kernel % 2 == 0:
            image = functional.pad(image, (0, 1))
        maps = functional.conv2d(
            image, self.weight.movedim(3, 1), self.bias, padding=(0, before), groups=self.groups
        )
        maps_NTGD: Tensor = maps.movedim(1, 3).squeeze(1).unflatten(2, (self.groups, -1))
        return maps_NTGD.movedim(2, 0).reshape(*sequence.shape[:-2], -1, maps_NTGD.shape[3])
