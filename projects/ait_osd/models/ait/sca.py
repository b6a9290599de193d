"""Selective Channel Attention (AIT, section 3.3): a selective-kernel block over a 1x1 and a 3x3 branch."""

import torch
from mmengine.model import kaiming_init
from torch import Tensor, nn

from ait_osd.registry import MODELS


@MODELS.register_module()
class SelectiveChannelAttention(nn.Module):
    """Mixes the two branches under a per-channel softmax gate.

    With `skip`, the result is added to the input, under a gain that starts at zero.
    """

    def __init__(self, channels: int = 1024, groups: int = 8, reduction: int = 16, skip: bool = False) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.zeros(channels, 1, 1)) if skip else None
        self.narrow = nn.Conv2d(channels, channels, 1, groups=groups)
        self.wide = nn.Conv2d(channels, channels, 3, padding=1, groups=groups)
        hidden = channels // reduction
        self.gate = nn.Sequential(nn.Linear(channels, hidden), nn.Linear(hidden, 2 * channels))
        kaiming_init(self.narrow)
        kaiming_init(self.wide)

    def forward(self, features: Tensor) -> Tensor:
        """(N, C, H, W) to the same shape."""
        narrow, wide = self.narrow(features).relu_(), self.wide(features).relu_()
        gate = self.gate((narrow + wide).mean((2, 3))).unflatten(1, (2, -1, 1, 1)).softmax(1)
        mixed = torch.lerp(narrow, wide, gate[:, 1].to(wide.dtype))
        return mixed if self.gain is None else features + self.gain.to(mixed.dtype) * mixed
