"""The number and memory formats that are fast, and where they must stay out."""

from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor, nn


def reduced_precision_is_fast(device: torch.device | str) -> bool:
    """True on a GPU, and on a CPU with native bf16. Other CPUs emulate it, more slowly than fp32."""
    return fast_dtype(torch.device(device)) != torch.float32


def use_channels_last(model: nn.Module) -> None:
    """Store the convolutions' weights channels-last. mmengine's `BaseModel.to` takes devices only."""
    nn.Module.to(model, memory_format=torch.channels_last)


def full_precision(like: Tensor) -> torch.autocast:
    """Turn autocast off on `like`'s device. In bf16, a coordinate near 600 is only good to 4 pixels."""
    return torch.autocast(like.device.type, enabled=False)


def fast_precision(device: torch.device, enabled: bool) -> AbstractContextManager:
    """Autocast to the device's `fast_dtype`."""
    dtype = fast_dtype(device)
    return torch.autocast(device.type, dtype) if enabled and dtype != torch.float32 else nullcontext()


def fast_dtype(device: torch.device) -> torch.dtype:
    """The fastest format to run a frozen network in on `device`."""
    if device.type != "cpu":
        return torch.float16
    native = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    return torch.bfloat16 if native else torch.float32
