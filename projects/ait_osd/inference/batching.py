"""How much a device is given at once."""

import torch


def batch_size(device: torch.device) -> int:
    """In windows. A single one keeps a CPU busy."""
    return 8 if device.type == "cuda" else 1
