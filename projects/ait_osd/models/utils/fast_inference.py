"""Ways to compute the same result sooner, where no gradient is wanted."""

from collections.abc import Callable
from copy import deepcopy

import torch
from torch import Tensor, nn

from .precision import use_channels_last

_RESNETS = "mmdet.models.backbones.resnet.ResNet", "mmdet.models.layers.res_layer.ResLayer"  # slow to import
_CHUNK = 32
_LARGEST_KEPT_BLOCK = 31 << 20  # glibc takes no notice of blocks over 32 MiB


def with_fused_norms[Model: nn.Module](model: Model) -> Model:
    """`model` for inference: a copy in which each ResNet's BatchNorm is part of the convolution before it."""
    if not _foldable(model):
        return model
    from mmcv.cnn import fuse_conv_bn

    model = deepcopy(model).eval()
    for resnet in _foldable(model):
        use_channels_last(fuse_conv_bn(resnet))
    return model


def in_chunks(function: Callable[[Tensor], Tensor], items: Tensor, dim: int = 0) -> Tensor:
    """Apply a `function` that treats the items along `dim` independently.

    On a CPU, small intermediate results stay in the cache, and the allocator reuses their memory. It hands large
    ones back to the system, and then pays a page fault for every 4 KB of the next.
    """
    if torch.is_grad_enabled() or not items.is_cpu:
        return function(items)
    return torch.cat([function(piece) for piece in items.split(_CHUNK, dim)], dim)


def dot_products(rows: Tensor, others: Tensor) -> Tensor:
    """`rows @ others.T`. For many rows on an AMD CPU, oneDNN takes half the time of MKL, which PyTorch would use."""
    runs_on_cpu = rows.is_cpu and not torch.compiler.is_exporting()
    if torch.is_grad_enabled() or not runs_on_cpu or len(rows) <= _CHUNK or not torch.backends.mkldnn.is_available():
        return rows @ others.T
    return nn.functional.linear(rows.to_mkldnn(), others).to_dense()


def keep_freed_memory() -> None:
    """Have glibc reuse one image's temporary tensors for the next, instead of paying a page fault for every 4 KB.

    It keeps freed memory up to twice the largest block that was ever freed: see M_MMAP_THRESHOLD in mallopt(3).
    """
    bytes(_LARGEST_KEPT_BLOCK)


def _foldable(model: nn.Module) -> list[nn.Module]:
    """mmcv pairs layers by the order of their definition, which says nothing of the wiring in other networks."""
    resnets = (module for module in model.modules() if f"{type(module).__module__}.{type(module).__name__}" in _RESNETS)
    return [
        resnet
        for resnet in resnets
        if all(type(layer) is nn.Conv2d for layer in resnet.modules() if isinstance(layer, nn.Conv2d))
    ]
