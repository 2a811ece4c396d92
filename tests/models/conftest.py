import pytest
import scipy.linalg  # noqa: F401  Its own BLAS must be loaded to be limited.
import torch
from threadpoolctl import threadpool_limits


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """On models this small, further threads only spin."""
    before = torch.get_num_threads()
    with threadpool_limits(1):
        torch.set_num_threads(1)
        yield
    torch.set_num_threads(before)
