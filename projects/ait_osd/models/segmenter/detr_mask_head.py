"""DETR's mask head: attention maps for each object, refined by an FPN-style CNN."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate
from torchvision.ops import sigmoid_focal_loss

from ait_osd.errors import InputError
from ait_osd.models.segmenter.parts import Proposals
from ait_osd.registry import MODELS


class DETRFeatures(NamedTuple):
    """What the mask head reads of a DETR's pass over B images, whose stride-32 map has h x w cells."""

    objects: Tensor  # (B, Q, D): the last decoder layer's output
    memory: Tensor  # (B, h * w, D): the encoder's output
    projected: Tensor  # (B, D, h, w): the encoder's input
    laterals: Sequence[Tensor]  # the backbone at strides 16, 8 and 4
    padding: Tensor | None  # (B, h * w): True outside the image


@MODELS.register_module()
class DETRMaskHead(nn.Module):
    """Objects do not interact here, so it runs on just those that need a mask."""

    trained: Tensor

    def __init__(
        self,
        embed_dims: int = 256,
        num_heads: int = 8,
        lateral_channels: Sequence[int] = (1024, 512, 256),
        loss_weight: float = 1.0,
    ) -> None:
        super().__init__()
        self.num_heads, self.loss_weight = num_heads, loss_weight
        self.query = nn.Linear(embed_dims, embed_dims)
        self.key = nn.Linear(embed_dims, embed_dims)
        joined, widths = embed_dims + num_heads, [embed_dims // 2**level for level in range(1, 5)]
        self.stem = nn.Sequential(_block(joined, joined), _block(joined, widths[0]))
        self.adapters = nn.ModuleList(nn.Conv2d(lateral_channels[i], widths[i], 1) for i in range(3))
        self.stages = nn.ModuleList(_block(widths[i], widths[i + 1]) for i in range(3))
        self.output = nn.Conv2d(widths[3], 1, 3, padding=1)
        self.register_buffer("trained", torch.tensor(False))
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                nn.init.xavier_uniform_(layer.weight)
            elif isinstance(layer, nn.Conv2d):
                nn.init.kaiming_uniform_(layer.weight, a=1)
        for name, parameter in self.named_parameters():
            if name.endswith("bias"):
                nn.init.zeros_(parameter)

    def forward(self, features: DETRFeatures, images: Tensor, queries: Tensor) -> Tensor:
        """Stride-4 logits (N, 8h, 8w) of the objects `features.objects[images, queries]`."""
        x = self.stem(torch.cat([features.projected[images], self._attention(features, images, queries)], dim=1))
        for adapter, stage, lateral in zip(self.adapters, self.stages, features.laterals, strict=True):
            x = stage(adapter(lateral)[images] + interpolate(x, lateral.shape[2:], mode="nearest"))
        return self.output(x)[:, 0].float()

    def loss(self, logits: Tensor, masks: Tensor, count: Tensor) -> dict[str, Tensor]:
        """Dice and focal losses against `masks` (N, H, W), summed over objects and divided by `count`."""
        self.trained.fill_(True)
        logits = interpolate(logits[:, None], masks.shape[1:], mode="bilinear").flatten(1)
        masks, probabilities = masks.flatten(1).float(), logits.sigmoid()
        dice = 1 - (2 * (probabilities * masks).sum(1) + 1) / (probabilities.sum(1) + masks.sum(1) + 1)
        focal = sigmoid_focal_loss(logits, masks, alpha=0.25, gamma=2).mean(1)
        scale = self.loss_weight / count
        return {"loss_dice": dice.sum() * scale, "loss_focal": focal.sum() * scale}

    def check_trained(self) -> None:
        if not self.trained:
            raise InputError(
                "This DETR's mask head is untrained, so its masks would be noise. Train it with "
                "configs/detr_coco21_masks.py, or load facebook/detr-resnet-50-panoptic."
            )

    def segment(self, proposals: Proposals, indices: Sequence[int]) -> Tensor:
        chunks = proposals.boxes.new_tensor(indices, dtype=torch.long).split(8)  # to bound the memory
        return torch.cat([self(proposals.features, torch.zeros_like(chunk), chunk) for chunk in chunks])

    def _attention(self, features: DETRFeatures, images: Tensor, queries: Tensor) -> Tensor:
        """(N, heads, h, w), with one softmax over all heads and cells."""
        query = self.query(features.objects[images, queries]).unflatten(-1, (self.num_heads, -1))
        key = self.key(features.memory).unflatten(-1, (self.num_heads, -1))[images]
        logits = torch.einsum("nhd,nchd->nhc", query * query.shape[-1] ** -0.5, key)
        if features.padding is not None:
            logits = logits.masked_fill(features.padding[images, None], -torch.inf)
        return logits.flatten(1).softmax(1).unflatten(1, (self.num_heads, *features.projected.shape[2:]))


def _block(in_channels: int, out_channels: int) -> nn.Module:
    conv = nn.Conv2d(in_channels, out_channels, 3, padding=1)
    return nn.Sequential(conv, nn.GroupNorm(8, out_channels), nn.ReLU(inplace=True))
