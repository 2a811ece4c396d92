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


def covers(hidden_GNTD: Tensor, inner: int) -> bool:
    hours, width = hidden_GNTD.shape[2:]
    fits = hours <= _MAX_HOURS and width in _WIDTHS and inner == 2 * width
    scoring = hidden_GNTD.dtype == torch.float32 and not torch.is_grad_enabled()
    supported = scoring or hidden_GNTD.dtype == torch.bfloat16
    return fits and supported and _has_kernels(hidden_GNTD.device)


def fused_layer(hidden_GNTD: Tensor, weights: Sequence[Tensor], heads: int) -> Tensor:
    packed_GP = torch.cat([weight.flatten(1) for weight in weights], dim=1)
    _, per_group, hours, width = hidden_GNTD.shape
    sizes = {"per_group": per_group, "T": hours, "TP": max(16, 1 << (hours - 1).bit_length())}
    sizes |= {"P": packed_GP.shape[1], "D": width, "H": heads, "E": 2 * width}
    layer: Any = _Layer
    outputs: Tensor = layer.apply(hidden_GNTD.contiguous(), packed_GP, sizes | _LAUNCH)
    return outputs


class _Layer(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, hidden: Tensor, packed: Tensor, sizes: dict[str, int]) -> Tensor:
        from rra_ray.models import kernels

        outputs, sums = torch.empty_like(hidden), torch.empty_like(hidden, dtype=torch.float32)
        ctx.sizes, ctx.grid = sizes, (hidden.shape[0] * hidden.shape[1],)
        kernels.forward[ctx.grid](hidden, packed, outputs, sums, **sizes)
        ctx.save_for_backward(hidden, packed, sums)
        return outputs

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:
        from rra_ray.models import kernels

        hidden, packed, sums = ctx.saved_tensors
        hidden_grad = torch.empty_like(hidden)
        packed_grads = packed.new_empty(*hidden.shape[:2], packed.shape[1])
        kernels.backward[ctx.grid](
            hidden, packed, sums, grad.contiguous(), hidden_grad, packed_grads, **ctx.sizes
        )
        return hidden_grad, packed_grads.sum(1), None
