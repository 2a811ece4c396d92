"""Runs an encoder layer through its GPU kernels, for the shapes that they cover."""

import shutil
import sysconfig
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from rra_ray.experimental import turned_on
from rra_ray.models.dropout import dropout

# With four warps Triton uses Hopper's wgmma instructions, for which the assembler in Triton 3.6
# builds a wrong backward kernel. Two warps are as fast, and run the same code on every GPU.
_LAUNCH = {"num_warps": 2, "num_stages": 1}
_MAX_HOURS = 64
_WIDTHS = (16, 32, 64)


@cache
def _has_kernels(device: torch.device) -> bool:
    if device.type != "cuda":
        return False
    # Triton comes with torch on Linux, and compiles its launcher as an extension of Python.
    header = Path(sysconfig.get_path("include", "posix_prefix"), "Python.h")
    if not (find_spec("triton") and shutil.which("gcc") and header.is_file()):
        return False
    return torch.cuda.get_device_capability(device) >= (8, 0)


def covers(hidden_GNTD: Tensor, inner: int, dropout_share: float = 0) -> bool:
    hours, width = hidden_GNTD.shape[2:]
    proven = width in _WIDTHS and inner == 2 * width and not dropout_share
    small = width <= max(_WIDTHS) and inner <= 2 * max(_WIDTHS)
    fits = hours <= _MAX_HOURS and (proven or (small and turned_on("kernels")))
    scoring = hidden_GNTD.dtype == torch.float32 and not torch.is_grad_enabled()
    supported = scoring or hidden_GNTD.dtype == torch.bfloat16
    return fits and supported and _has_kernels(hidden_GNTD.device)


def fused_layers(
    hidden_GNTD: Tensor, layers: Sequence[Sequence[Tensor]], dropout_share: float
) -> Tensor:
    """Each layer's weights are in the order of `transformer.LayerWeights`."""
    shape = _, per_group, hours, width = hidden_GNTD.shape
    heads, inner = layers[0][0].shape[2] // width, layers[0][4].shape[2]
    sizes = {"per_group": per_group, "T": hours, "TP": _block(hours), "W": width}
    sizes |= {"D": _block(width), "H": heads, "E": _block(inner)} | _LAUNCH
    hidden_GNTD = _pad(hidden_GNTD, 3).contiguous()
    layer: Any = _Layer
    for weights in layers:
        # Torch draws these, so they follow its seed, also when a CUDA graph is replayed.
        keeps = [
            _pad(dropout(torch.ones(shape, device=hidden_GNTD.device), dropout_share, True), 3)
            if dropout_share
            else None
            for _ in range(2)
        ]
        packed_GP = _pack(weights, heads)
        hidden_GNTD = layer.apply(hidden_GNTD, packed_GP, keeps, sizes | {"P": packed_GP.shape[1]})
    return hidden_GNTD[..., :width]


def _pack(weights: Sequence[Tensor], heads: int) -> Tensor:
    score, output, *others = weights
    parts = [
        _pad(score.unflatten(2, (heads, -1)), 1, 3),
        _pad(output.unflatten(1, (heads, -1)), 2, 3),
    ]
    # Gains, shifts and biases stay single rows.
    for own, matrix in zip(others, (0, 0, 1, 0, 1, 0, 0, 0), strict=True):
        parts.append(_pad(own, 1, 2) if matrix else _pad(own, 2))
    return torch.cat([part.flatten(1) for part in parts], dim=1)


def _block(size: int) -> int:
    """Triton's products take powers of two from 16."""
    return max(16, 1 << (size - 1).bit_length())


def _pad(values: Tensor, *axes: int) -> Tensor:
    gaps = [(_block(size) - size) * (axis in axes) for axis, size in enumerate(values.shape)]
    sides = [side for gap in reversed(gaps) for side in (0, gap)]
    return functional.pad(values, sides) if any(gaps) else values


class _Layer(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, hidden: Tensor, packed: Tensor, keeps: list[Tensor | None], sizes: dict[str, int]
    ) -> Tensor:
        from rra_ray.models import kernels

        outputs, sums = torch.empty_like(hidden), torch.empty_like(hidden, dtype=torch.float32)
        ctx.sizes, ctx.grid = sizes, (hidden.shape[0] * hidden.shape[1],)
        kernels.forward[ctx.grid](hidden, packed, outputs, sums, *keeps, **sizes)
        ctx.save_for_backward(hidden, packed, sums, *keeps)
        return outputs

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None, None]:
        from rra_ray.models import kernels

        hidden, packed, sums, *keeps = ctx.saved_tensors
        hidden_grad = torch.empty_like(hidden)
        packed_grads = packed.new_empty(*hidden.shape[:2], packed.shape[1])
        kernels.backward[ctx.grid](
            hidden, packed, sums, grad.contiguous(), hidden_grad, packed_grads, *keeps, **ctx.sizes
        )
        return hidden_grad, packed_grads.sum(1), None, None
