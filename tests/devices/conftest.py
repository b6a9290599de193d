import pytest
import torch

from tests.devices.simulated_cuda import IS_SUPPORTED, simulated_cuda
from tests.support import ON_GPU


@pytest.fixture
def cuda():
    """The real GPU under `make test-gpu`, and otherwise a simulated one."""
    if ON_GPU:
        assert torch.cuda.is_available()
        yield torch.device("cuda", 0)
    elif IS_SUPPORTED:
        with simulated_cuda():
            yield torch.device("cuda", 0)
    else:
        pytest.skip("This PyTorch is too old to simulate a GPU")
