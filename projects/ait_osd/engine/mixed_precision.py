"""Mixed-precision training on whatever hardware there is."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from mmengine.device import get_device
from mmengine.optim import AmpOptimWrapper, OptimWrapper
from torch import nn

from ait_osd.models.utils import reduced_precision_is_fast
from ait_osd.registry import OPTIM_WRAPPERS


@OPTIM_WRAPPERS.register_module("MixedPrecisionOptimWrapper")
def mixed_precision_wrapper(**kwargs: Any) -> OptimWrapper:
    """fp16 with loss scaling on a GPU, bf16 on a CPU that has it natively, and fp32 on any other."""
    if get_device() == "cuda":
        return AmpOptimWrapper(**kwargs)
    return _CpuAutocastWrapper(**kwargs) if reduced_precision_is_fast("cpu") else OptimWrapper(**kwargs)


class _CpuAutocastWrapper(OptimWrapper):
    @contextmanager
    def optim_context(self, model: nn.Module) -> Iterator[None]:
        with super().optim_context(model), torch.autocast("cpu", torch.bfloat16):
            yield
