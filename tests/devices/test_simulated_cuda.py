"""The rules that the other tests rely on. They hold on a real GPU and on the simulated one alike."""

import pytest
import torch


def test_tensors_of_two_devices_do_not_mix(cuda):
    here, there = torch.ones(2), torch.ones(2, device=cuda)
    for mistake in (lambda: here + there, lambda: torch.cat([here, there]), lambda: here[there > 0], there.numpy):
        with pytest.raises((RuntimeError, TypeError)):
            mistake()
    assert (there[here > 0] + here[0]).tolist() == [2, 2]


def test_autocast_multiplies_in_fp16(cuda):
    large = torch.full((1, 1), 300.0, device=cuda)
    with torch.autocast("cuda"):
        assert (large @ large).isinf().item()
    assert (large @ large).item() == 90_000
