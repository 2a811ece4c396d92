from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from rra_ray.config.train import TrialSettings
from rra_ray.models.precision import onednn_is_exact, onednn_products
from rra_ray.models.risk_model import RiskModel
from tests.helpers import tensors


@pytest.mark.skipif(not onednn_is_exact(), reason="this CPU does not score through oneDNN")
@pytest.mark.parametrize("seed", range(8))
def test_fast_products_keep_all_of_fp32(seed):
    torch.manual_seed(seed)
    batch, rows, inner, columns = torch.randint(1, 200, (4,)).tolist()
    left, right = torch.randn(batch, rows, inner), torch.randn(batch, columns, inner).mT
    with onednn_products():
        product = torch.bmm(left, right)
    exact = left.double() @ right.double()
    assert (product - exact).norm() / exact.norm() < 1e-6


@pytest.fixture(params=["none", "ieee"])
def precision(request):
    torch.backends.mkldnn.matmul.fp32_precision = request.param
    yield request.param
    torch.backends.mkldnn.matmul.fp32_precision = "none"


def test_the_callers_setting_comes_back_after_uses_that_overlap(precision):
    first, second = onednn_products(), onednn_products()
    first.__enter__()
    with pytest.raises(KeyError), second:
        first.__exit__(None, None, None)
        raise KeyError
    assert torch.backends.mkldnn.matmul.fp32_precision == precision


def test_threads_that_score_at_once_get_the_same_bits_every_time(simulated):
    settings = TrialSettings(model={"layers": 1})
    features, rows = tensors(simulated, settings), torch.arange(200)
    model = RiskModel(settings, simulated.manifest.columns)
    model.scaler.fit(model.scaler.moments(features, rows))
    with ThreadPoolExecutor(2) as pool:
        risks = list(pool.map(lambda _: model.risks(features, rows), range(12)))
    assert len(np.unique(risks, axis=0)) == 1
    assert torch.get_float32_matmul_precision() == "highest"
