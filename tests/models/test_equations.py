import copy

import pytest
import torch

from rra_ray.config.model import ModelSettings
from rra_ray.config.train import TrialSettings
from rra_ray.models import transformer
from rra_ray.models.fused_layer import covers
from rra_ray.models.risk_model import RiskModel
from tests.helpers import tensors
from tests.models import literal

FUSIONS = ["concat", "saf", "cgrn", "cgrn_sa", "dsaf"]
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


def outputs_and_gradients(model, logits):
    spread = torch.linspace(0.5, 1.5, len(logits)).to(logits)
    gradients = torch.autograd.grad(logits @ spread, list(model.parameters()))
    return [part.detach().double().cpu() for part in (logits, *gradients)]


def compare(dataset, model_settings, *, stays=3, device="cpu", dtype=torch.float64):
    """Relative errors of the logits and of each parameter's gradient."""
    settings = TrialSettings(model=model_settings)
    features = tensors(dataset, settings, stays)
    torch.manual_seed(0)
    model = RiskModel(settings, dataset.manifest.columns)
    model.scaler.fit(model.scaler.moments(features, torch.arange(stays)))
    with torch.no_grad():
        for parameter in model.parameters():  # Gains of 1 and shifts of 0 would hide mistakes.
            parameter += 0.1 * torch.randn_like(parameter)
    exact = copy.deepcopy(model).double()
    expected = outputs_and_gradients(exact, literal.logits(exact, settings.model, features))
    model = (exact if dtype == torch.float64 else model).to(device)
    with torch.autocast(device, torch.bfloat16, enabled=dtype == torch.bfloat16):
        logits = model(features.map(lambda part: part.to(device)))
    assert logits.dtype != torch.bfloat16
    actual = outputs_and_gradients(model, logits)
    names = ["logits", *dict(model.named_parameters())]
    pairs = zip(names, actual, expected, strict=True)
    return {name: float((ours - right).norm() / right.norm()) for name, ours, right in pairs}


@pytest.mark.parametrize("layers", [1, 2, 3])
@pytest.mark.parametrize("fusion", FUSIONS)
def test_outputs_and_gradients_equal_the_equations(simulated, fusion, layers):
    errors = compare(simulated, {"fusion": fusion, "layers": layers, "width": 6, "heads": 3})
    assert max(errors.values()) < 1e-9, errors


@pytest.mark.parametrize("per_channel", [False, True])
def test_slicing_changes_nothing(simulated, monkeypatch, per_channel):
    monkeypatch.setattr(transformer, "_SLICE_BYTES", 15_000)
    errors = compare(simulated, {"width": 5, "heads": 2, "per_channel": per_channel}, stays=5)
    assert max(errors.values()) < 1e-9, errors


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize(("dtype", "limit"), [(torch.float32, 1e-3), (torch.bfloat16, 0.1)])
def test_working_precisions_stay_close(simulated, device, per_channel, dtype, limit):
    settings = {"fusion": "concat", "per_channel": per_channel}
    errors = compare(simulated, settings, stays=16, device=device, dtype=dtype)
    assert errors["logits"] < limit / 5
    assert max(errors.values()) < limit, errors


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("width", "hours"), [(16, 5), (16, 48), (32, 24), (32, 48), (64, 24), (64, 64)]
)
def test_gpu_kernels_equal_the_tensor_operations(width, hours):
    torch.manual_seed(0)
    encoder = transformer.Transformer(ModelSettings(width=width, per_channel=True), 3, hours).cuda()
    hidden = torch.randn(3, 20, hours, width, device="cuda")
    assert covers(hidden.bfloat16(), 2 * width)
    target = torch.randn(3, 20, width, device="cuda")
    results = []
    for bf16 in (True, False):
        with torch.autocast("cuda", torch.bfloat16, enabled=bf16):
            tokens = encoder(hidden)
        results.append([tokens, *torch.autograd.grad(tokens, list(encoder.parameters()), target)])
    assert (
        max((ours - right).norm() / right.norm() for ours, right in zip(*results, strict=True))
        < 0.1
    )
    with torch.no_grad():
        torch.testing.assert_close(encoder(hidden), results[1][0], atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_encoding_repeated_sequences_once_changes_nothing(simulated, seed):
    settings = TrialSettings(model={"width": 6, "heads": 3}, inputs={"masks": True})
    features = tensors(simulated, settings, 12)
    torch.manual_seed(seed)
    for channel in range(features.values_BTC.shape[2]):
        twins = torch.randint(1 + channel, (12,))
        features.values_BTC[..., channel] = features.values_BTC[twins, :, channel]
        features.measured_BTC[..., channel] = features.measured_BTC[twins, :, channel]
    features.measured_BTC[0, 0] ^= True
    model = RiskModel(settings, simulated.manifest.columns)
    model.scaler.fit(model.scaler.moments(features, torch.arange(12)))
    model.double()
    *_, kept, places = model.network.repeats(model.scaler(features).series_BTF)
    assert len(kept) < places.numel() * 0.7
    once = outputs_and_gradients(model, model(features))
    model.network.repeats = None
    torch.testing.assert_close(once, outputs_and_gradients(model, model(features)))
