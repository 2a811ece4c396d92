"""The CPU's shortcuts change no result."""

from unittest.mock import patch

import pytest
import torch

from rra_ray.config.model import ModelSettings
from rra_ray.models import transformer
from rra_ray.models.cpu_attention import look_up, mix
from rra_ray.models.dropout import drawing_from, dropout
from rra_ray.models.inputs import Inputs, Layout
from rra_ray.models.repeats import Repeats
from rra_ray.models.smtaformer import SMTAFormer
from tests.models.test_equations import compare, outputs_and_gradients


def layout(hours):
    """The first channel has a mask, and the last two columns."""
    return Layout(hours, 0, ("a", "b", "c"), (False,) * 3, (0, 1, 2, 2, 0), ())


@pytest.mark.parametrize("tables", [False, True])
@pytest.mark.parametrize(("dtype", "limit"), [(torch.float64, 1e-9), (torch.bfloat16, 0.1)])
def test_the_first_layer_equals_the_equations_with_and_without_tables(
    simulated, monkeypatch, tables, dtype, limit
):
    monkeypatch.setattr(transformer, "_tables_pay", lambda *_: tables)
    monkeypatch.setattr(transformer, "_SLICE_BYTES", 40_000)
    errors = compare(simulated, {"fusion": "concat", "width": 24, "heads": 3}, stays=4, dtype=dtype)
    assert max(errors.values()) < limit, errors


@pytest.mark.parametrize(("levels", "expected"), [(5, True), (10**6, False)])
def test_tables_are_used_where_readings_repeat(levels, expected):
    torch.manual_seed(0)
    model = SMTAFormer(ModelSettings(width=8, layers=1), layout(12))
    with patch.object(transformer, "look_up", wraps=look_up) as spy:
        model(Inputs(torch.empty(16, 0), torch.randint(levels, (16, 12, 5)) / levels, None))
    assert spy.called == expected


@pytest.mark.parametrize("seed", range(12))
def test_repeats_change_nothing_at_any_shape_with_or_without_dropout(monkeypatch, seed):
    monkeypatch.setattr(transformer, "_tables_pay", lambda *_: seed % 3)
    torch.manual_seed(seed)
    stays, hours, heads, layers, levels = torch.randint(1, 4, (5,)).tolist()
    settings = ModelSettings(width=3 + seed, heads=heads, layers=layers, dropout=seed % 2 / 4)
    model = SMTAFormer(settings, layout(hours)).double()
    series_BTF = torch.randint(levels, (stays**2, hours, 5)).double()
    results = []
    for repeats in (model.repeats, None):
        model.repeats = repeats
        with drawing_from(torch.Generator().manual_seed(0)):
            logits = model(Inputs(series_BTF[:, 0, :0], series_BTF, None))
        results.append(outputs_and_gradients(model, logits))
    torch.testing.assert_close(*results)


@pytest.mark.parametrize("odd", [1.0, torch.nan, torch.inf])
def test_readings_with_equal_sums_stay_apart(odd):
    repeats = Repeats(layout(2))
    repeats.probe_F1.fill_(1)
    series_BTF = torch.tensor([[[0, 0, 0, 1, 0], [0, 0, odd, 0, 0]]])
    series_KF, readings_U, sequences_NT, places_CB = repeats(series_BTF)
    rows_T = readings_U[sequences_NT[places_CB[2, 0]]] - 2 * len(series_KF)
    torch.testing.assert_close(series_KF[rows_T, 2:4], series_BTF[0, :, 2:4], equal_nan=True)


def test_equal_inputs_each_get_their_own_gradient():
    torch.manual_seed(0)
    model = SMTAFormer(ModelSettings(width=4, layers=1), layout(3)).double()
    series_BTF = torch.ones(2, 3, 5, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(
        lambda own: model(Inputs(own[:, 0, :0], own, None)), series_BTF, fast_mode=True
    )


@pytest.mark.filterwarnings("ignore")
def test_a_traced_model_fits_other_stays():
    torch.manual_seed(0)
    model = SMTAFormer(ModelSettings(width=4, layers=1), layout(3)).requires_grad_(False)

    def logits(series_BTF):
        return model(Inputs(series_BTF[:, 0, :0], series_BTF, None))

    traced, others = torch.jit.trace(logits, torch.ones(2, 3, 5)), torch.randn(2, 3, 5)
    torch.testing.assert_close(traced(others), logits(others))


@pytest.mark.parametrize("offset", [-1000, -95, -40, 0, 40, 87, 1000])
def test_scores_of_any_size_give_the_softmax(offset):
    torch.manual_seed(0)
    queries, keys, values = torch.randn(2, 5, 4), torch.randn(2, 5, 3, 4), torch.randn(2, 5, 3, 4)
    queries[..., 0], keys[0, :, 1, 0] = 1, offset
    weights = torch.einsum("ntd,nshd->nths", queries.double(), keys.double()).softmax(3)
    expected = torch.einsum("nths,nshd->ntd", weights, values.double()).float()
    torch.testing.assert_close(mix(queries, keys, values), expected, atol=3e-4, rtol=0)


@pytest.mark.parametrize("share", [1e-7, 0.1, 0.5, 0.99])
def test_dropout_drops_its_share_independently_and_keeps_the_mean(share):
    torch.manual_seed(0)
    factors = dropout(torch.ones(100_001, 5), share, True)
    dropped = (factors == 0).double()
    assert dropped.mean(0).tolist() == pytest.approx([share] * 5, abs=0.006)
    assert (dropped[:, 1:] * dropped[:, :-1]).mean() == pytest.approx(share**2, abs=0.004)
    assert factors.max() == pytest.approx(1 / (1 - share), rel=1e-3)
