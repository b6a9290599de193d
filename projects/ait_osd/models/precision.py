"""Where reduced precision is worth having, and where it must stay out."""

import torch
from torch import Tensor


def reduced_precision_is_fast() -> bool:
    """True on a GPU, and on a CPU with native bf16. Other CPUs emulate it, more slowly than fp32."""
    return torch.cuda.is_available() or torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()


def full_precision(like: Tensor) -> torch.autocast:
    """Turn autocast off on `like`'s device. In bf16, a coordinate near 600 is only good to 4 pixels."""
    return torch.autocast(like.device.type, enabled=False)
