"""The skilled user's peer: `plain.py`'s models stacked with `torch.func`, in bf16, as one graph.

It is spared what rra-ray also does: its inputs are scaled beforehand, short batches are dropped,
and all its models share one learning rate and never stop early.
"""

import copy

import torch
from torch.func import functional_call, stack_module_state
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from benchmarks.plain import PlainSMTAFormer
from rra_ray.training.device import GraphStepRunner, StepRunner, has_bf16


class StackedPeer:
    def __init__(self, setup, trials, backend=None):
        """With a `backend`, the stacked forward and backward passes are compiled with it."""
        self._device = device = setup.dist.device
        self._batch = setup.settings.train.batch_size
        self._stays = min(len(fold.train) for fold in setup.folds) // self._batch * self._batch
        self._folds = torch.arange(len(setup.folds), device=device).repeat(trials)[:, None]
        models = [PlainSMTAFormer(setup.settings.model, setup.layout) for _ in self._folds]
        self._weights, self._buffers = stack_module_state([model.to(device) for model in models])
        base = copy.deepcopy(models[0]).to("meta")
        # Given the strided series, Inductor in torch 2.11 builds a kernel that crashes.
        base.forward = base.logits
        tensors = [setup.tensors(fold, fold.train[: self._stays]) for fold in setup.folds]
        static, series, labels = (torch.stack(own).to(device) for own in zip(*tensors, strict=True))
        continuous, *discrete = series.split([base.continuous, *base.widths], dim=3)
        self._data = [own.contiguous() for own in (labels, static, continuous.mT, *discrete)]

        def logits(weights, buffers, static, continuous, *discrete):
            return functional_call(base, (weights, buffers), (static, continuous, discrete))

        self._logits = torch.vmap(logits)
        if backend:
            self._logits = torch.compile(self._logits, backend=backend, dynamic=False)
        on_gpu = device.type == "cuda"
        self._optimizer = torch.optim.Adam(self._weights.values(), fused=True, capturable=on_gpu)
        self._runner = GraphStepRunner(self._step, device) if on_gpu else StepRunner(self._step)
        self.loss_sum = torch.zeros((), device=device)
        self.model_steps = len(models) * self._stays // self._batch

    def _step(self, rows_MB, _):
        labels, *inputs = (own[self._folds, rows_MB] for own in self._data)
        self._optimizer.zero_grad()
        bf16 = has_bf16(self._device)
        # Under vmap the other kernels omit what a backward pass needs, and a CPU's takes a loop.
        kernels = [SDPBackend.FLASH_ATTENTION] * rows_MB.is_cuda + [SDPBackend.MATH]
        precision = torch.autocast(self._device.type, torch.bfloat16, bf16, cache_enabled=False)
        with precision, sdpa_kernel(kernels):
            logits = self._logits(self._weights, self._buffers, *inputs)
        losses = functional.binary_cross_entropy_with_logits(
            logits.float(), labels, reduction="sum"
        )
        (losses / self._batch).backward()
        self.loss_sum += losses.detach()
        self._optimizer.step()

    def train_epoch(self):
        """Returns the mean loss."""
        order_MN = torch.rand(len(self._folds), self._stays, device=self._device).argsort(dim=1)
        self.loss_sum.zero_()
        with self._runner.epoch():
            for rows_MB in order_MN.split(self._batch, dim=1):
                self._runner.run(rows_MB, 1.0)
        return self.loss_sum.item() / order_MN.numel()
