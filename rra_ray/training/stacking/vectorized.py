"""A model's own code, run by `torch.vmap` on the weights and batches of M models at once."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.overrides import TorchFunctionMode

from rra_ray.data.features import Features
from rra_ray.models.attention import Attention
from rra_ray.models.dropout import drawing_from
from rra_ray.models.risk_model import RiskModel
from rra_ray.models.smtaformer import SMTAFormer
from rra_ray.models.transformer import Transformer


@dataclass
class Draws:
    """For each model, what dropout on a CPU needs to draw the masks that it would draw alone."""

    generators: Sequence[torch.Generator] = ()
    stays: Sequence[int] = ()
    """How many of its batch are not padding."""


class Vectorized(nn.Module):
    """A copy of a model that `functional_call` can run under `vmap`. Its state keeps its order."""

    def __init__(self, model: RiskModel, draws: Draws) -> None:
        super().__init__()
        model = copy.deepcopy(model)
        self.scaler, self.network = model.scaler, model.network
        if isinstance(self.network, SMTAFormer):
            self.network.repeats = None  # Its shapes depend on the data.
        _take_out_of_vmap(self.network, draws, stay_axis=0)
        self.train()

    def forward(self, *features: Tensor) -> Tensor:
        with _OutOfPlace():
            inputs = self.scaler(Features(*features))
        logits: Tensor = self.network(inputs)
        return logits


class _OutOfPlace(TorchFunctionMode):
    """`vmap` would run these of the scalers' operations for one model after another."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        twin: Any = {Tensor.eq_: Tensor.eq, Tensor.clamp_: Tensor.clamp}.get(func)
        result = (twin or func)(*args, **kwargs or {})
        return result.to(args[0].dtype) if twin else result


def _take_out_of_vmap(parent: nn.Module, draws: Draws, stay_axis: int) -> None:
    for name, module in parent.named_children():
        axis = 1 if name == "temporal" else stay_axis
        if isinstance(module, Attention):
            setattr(parent, name, _Outside(module, None, axis))
        elif isinstance(module, Transformer):
            setattr(parent, name, _Outside(module, draws if module.dropout else None, axis))
        elif isinstance(module, nn.Dropout) and module.p:
            setattr(parent, name, _Outside(module, draws, axis))
        else:
            _take_out_of_vmap(module, draws, axis)


class _Outside(nn.Module):
    """A part that runs on plain tensors, and so keeps its own kernels and backward pass.

    Its weights start with an axis of groups, and its inputs come group after group, so M models
    are simply M times as many groups.
    """

    def __init__(self, module: nn.Module, draws: Draws | None, stay_axis: int) -> None:
        super().__init__()
        self.module, self._draws, self._axis = module, draws, stay_axis
        self._names = [name for name, _ in module.named_parameters()]

    def forward(self, *inputs: Tensor) -> Tensor:
        unwrap: Any = _Unwrap
        output: Tensor = unwrap.apply(self._on_stacked, *self.module.parameters(), *inputs)
        return output

    def _on_stacked(self, *tensors: Tensor) -> Tensor:
        if self._draws and tensors[0].is_cpu:
            return self._in_turn(self._draws, tensors)
        merged = self._call([own.flatten(0, 1) for own in tensors])
        return merged.view(len(tensors[0]), -1, *merged.shape[1:])

    def _in_turn(self, draws: Draws, tensors: Sequence[Tensor]) -> Tensor:
        outputs, axis = [], self._axis
        for generator, stays, *own in zip(draws.generators, draws.stays, *tensors, strict=True):
            *weights, values = own
            padding = values.shape[axis] - stays
            with drawing_from(generator):
                output = self._call(
                    [*weights, values.narrow(axis, 0, stays) if padding else values]
                )
            if padding:
                output = nn.functional.pad(output, (0, 0) * (output.ndim - axis - 1) + (0, padding))
            outputs.append(output)
        return torch.stack(outputs)

    def _call(self, tensors: Sequence[Tensor]) -> Tensor:
        weights = dict(zip(self._names, tensors, strict=False))
        inputs = tuple(tensors[len(weights) :])
        output: Tensor = (
            functional_call(self.module, weights, inputs, tie_weights=False)
            if weights
            else self.module(*inputs)
        )
        return output


class _Unwrap(torch.autograd.Function):
    """A rule for `vmap` sees the stacked tensors themselves, and autograd records what it does."""

    @staticmethod
    def setup_context(*_: Any, **__: Any) -> None:
        """`vmap` requires it, but calls only the rule."""

    @staticmethod
    def vmap(info: Any, axes: Any, *arguments: Any) -> tuple[Tensor, int]:
        function, *tensors = arguments
        stacked = [
            own.expand(info.batch_size, *own.shape) if axis is None else own.movedim(axis, 0)
            for own, axis in zip(tensors, axes[1:], strict=True)
        ]
        return function(*stacked), 0
