"""A stand-in for CUDA graphs on the CPU: the same kernels on the same memory, and no Python."""

from unittest.mock import patch

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from rra_ray.models.attention import attend
from rra_ray.models.transformer import Transformer


def attending_as_a_gpu():
    """The CPU's own attention picks its softmax by the scores, which no graph could."""

    def on_gpu(encoder, hidden, layer, known):
        sequences = hidden.reshape(-1, *encoder.position_TD.shape)
        return attend(sequences, sequences, layer.folded)

    return patch.object(Transformer, "_attend", on_gpu)


class Recording(TorchDispatchMode):
    """A graph's capture does no work, so the work done here counts as the first replay."""

    def __init__(self, work):
        super().__init__()
        self.calls, self.replays = [], 0
        with self:
            work()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        assert operation.namespace != "c10d", "A graph holds an exchange."
        assert operation != torch.ops.aten._local_scalar_dense.default, "A graph reads a value."
        result = operation(*args, **kwargs or {})
        if operation.namespace != "profiler":
            self.calls.append((operation, args, kwargs or {}, result))
        return result

    @torch.no_grad()
    def __call__(self):
        self.replays += 1
        for operation, args, kwargs, recorded in self.calls if self.replays > 1 else ():
            if operation.is_view or torch.Tag.inplace_view in operation.tags:
                continue
            results = operation(*args, **kwargs)
            for old, new in zip(tree_leaves(recorded), tree_leaves(results), strict=True):
                if isinstance(old, Tensor) and old.data_ptr() != new.data_ptr():
                    assert old.shape == new.shape, "A shape depends on the data."
                    old.copy_(new)
