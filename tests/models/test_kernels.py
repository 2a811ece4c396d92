"""The Triton layer beside the tensor operations, on a GPU or under Triton's interpreter."""

import os

import pytest
import torch

from rra_ray.config.model import ModelSettings
from rra_ray.models import fused_layer, transformer

INTERPRETED = pytest.mark.skipif(
    "TRITON_INTERPRET" not in os.environ, reason="install triton and set TRITON_INTERPRET=1"
)
DEVICES = [pytest.param("cpu", marks=INTERPRETED), pytest.param("cuda", marks=pytest.mark.gpu)]
EXPERIMENTAL = [
    {"width": 48},
    {"width": 5, "heads": 3},
    {"width": 32, "dropout": 0.1},
    {"width": 16, "feed_forward": 70},
    {"width": 24, "heads": 3, "dropout": 0.3, "feed_forward": 1},
]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("model", [{"width": 16}, *EXPERIMENTAL], ids=str)
def test_padding_and_dropout_equal_the_tensor_operations(monkeypatch, device, model):
    torch.manual_seed(0)
    encoder = transformer.Transformer(ModelSettings(per_channel=True, **model), 2, 19).to(device)
    with torch.no_grad():
        for parameter in encoder.parameters():  # Gains of 1 and shifts of 0 would hide mistakes.
            parameter += 0.1 * torch.randn_like(parameter)
    # The interpreter is slow and has no bf16; on a GPU the kernels train in nothing else.
    on_gpu, stays = device == "cuda", 20 if device == "cuda" else 2
    hidden = torch.randn(2, stays, 19, model["width"], device=device, requires_grad=True)
    target, results = torch.randn_like(hidden[:, :, 0]), []
    for fused in (True, False):
        monkeypatch.setattr(transformer, "covers", lambda *_, fused=fused: fused)
        torch.manual_seed(1)
        with torch.autocast(device, torch.bfloat16, enabled=fused and on_gpu):
            tokens = encoder(hidden)
        gradients = torch.autograd.grad(tokens, [hidden, *encoder.parameters()], target)
        results.append([tokens, *gradients])
    for ours, right in zip(*results, strict=True):
        assert (ours - right).norm() <= (0.1 if on_gpu else 1e-4) * right.norm()


@pytest.mark.parametrize("model", EXPERIMENTAL, ids=str)
def test_what_has_not_run_on_a_gpu_is_off_unless_asked_for(monkeypatch, model):
    monkeypatch.setattr(fused_layer, "_has_kernels", lambda _: True)
    hidden = torch.empty(1, 1, 48, model["width"], dtype=torch.bfloat16)
    rest = model.get("feed_forward", 2 * model["width"]), model.get("dropout", 0)
    monkeypatch.delenv("RRA_EXPERIMENTAL", raising=False)
    assert not fused_layer.covers(hidden, *rest)
    monkeypatch.setenv("RRA_EXPERIMENTAL", "kernels")
    assert fused_layer.covers(hidden, *rest)
    assert not fused_layer.covers(hidden, 129)
