"""Which numbers networks compute in: bf16 for the bulk of training, else fp32."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock

import torch
from torch import Tensor

_MATMUL = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
_LOCK, _EARLIER = Lock(), list[str]()


def working_dtype(like: Tensor) -> torch.dtype:
    kind = like.device.type
    return torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else like.dtype


def no_autocast(like: Tensor) -> torch.autocast:
    return torch.autocast(like.device.type, enabled=False)


@contextmanager
def onednn_products() -> Iterator[None]:
    """Torch hands fp32 products to oneDNN, and not MKL, only if it may round them to bf16."""
    with _LOCK:  # Threads share the setting: the last to leave restores what the first one found.
        _EARLIER.append(_MATMUL.fp32_precision)
        _MATMUL.fp32_precision = "bf16"
    try:
        yield
    finally:
        with _LOCK:
            _MATMUL.fp32_precision = _EARLIER.pop()


@cache
def onednn_is_exact() -> bool:
    """So it is on AMD's CPUs, where it is also the faster. With Intel's AMX it does round."""
    if not torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported():
        return False
    finer_than_bf16 = torch.full((256, 256), 1 + 2**-20)
    with onednn_products():
        return (finer_than_bf16 @ torch.eye(256)).equal(finer_than_bf16)
