"""DETR's mask head: attention maps for each object, refined by an FPN-style CNN."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from mmdet.utils import reduce_mean
from mmengine.model import caffe2_xavier_init, xavier_init
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d, interpolate, kl_div, normalize
from torchvision.ops import sigmoid_focal_loss

from ait_osd.errors import InputError
from ait_osd.models.propose_match.parts import Proposals
from ait_osd.models.utils import fast_precision
from ait_osd.registry import MODELS
from .box_prior import BoxPrior


class DETRFeatures(NamedTuple):
    """What the mask head reads of a DETR's pass over B images, whose stride-32 map has h x w cells."""

    objects: Tensor  # (B, Q, D): the last decoder layer's output
    memory: Tensor  # (B, h * w, D): the encoder's output
    projected: Tensor  # (B, D, h, w): the encoder's input
    laterals: Sequence[Tensor]  # the backbone at strides 16, 8 and 4
    padding: Tensor | None  # (B, h * w): True outside the image
    boxes: Tensor  # (B, Q, 4): the predicted (cx, cy, w, h), in fractions of the padded image


@MODELS.register_module()
class DETRMaskHead(nn.Module):
    """Objects do not interact here, so it runs on just those that need a mask.

    The attention maps are all that tells objects apart, yet they sum to 1 over thousands of cells, so that DETR's
    recipe takes long to notice them. The first three arguments below make a short run learn, and leave
    inference as it is.

    Args:
        attention_gain: Multiplies the initial weights that read the attention maps.
        output_bias: The initial logit of every pixel.
        attention_loss_weight: Adds a loss that draws each object's attention onto its mask.
        box_prior: Also tell each level where the object's box is, and keep the mask near it.
        weights: The name of shipped weights, which suit the DETR that they were trained on.
    """

    trained: Tensor

    def __init__(
        self,
        embed_dims: int = 256,
        num_heads: int = 8,
        lateral_channels: Sequence[int] = (1024, 512, 256),
        loss_weight: float = 1.0,
        attention_gain: float = 1.0,
        output_bias: float = 0.0,
        attention_loss_weight: float = 0.0,
        box_prior: bool = False,
        weights: str | None = None,
    ) -> None:
        super().__init__()
        self.num_heads, self.loss_weight, self.attention_loss_weight = num_heads, loss_weight, attention_loss_weight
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
                xavier_init(layer, distribution="uniform")
            elif isinstance(layer, nn.Conv2d):
                caffe2_xavier_init(layer)
        nn.init.constant_(self.get_parameter("output.bias"), output_bias)
        self.get_parameter("stem.0.0.weight").data[:, embed_dims:] *= attention_gain
        self.box_prior = BoxPrior([joined, *widths[:3]]) if box_prior else None
        self.weights = weights

    def forward(self, features: DETRFeatures, images: Tensor, queries: Tensor) -> Tensor:
        """Stride-4 logits (N, 8h, 8w) of the objects `features.objects[images, queries]`."""
        return self._refine(features, images, queries, self._attention(features, images, queries))

    def loss(self, features: DETRFeatures, images: Tensor, queries: Tensor, masks: Tensor) -> dict[str, Tensor]:
        """The losses of those objects against `masks` (N, H, W), averaged over the objects of all processes."""
        self.trained.fill_(True)
        attention = self._attention(features, images, queries)
        masks = masks.float()
        losses = dice_and_focal(self._refine(features, images, queries, attention), masks)
        if self.attention_loss_weight:
            losses["loss_attention"] = self.attention_loss_weight * _attention_loss(attention.float(), masks)
        count = reduce_mean(masks.new_tensor(len(masks))).clamp(min=1)
        return {name: self.loss_weight * loss.sum() / count for name, loss in losses.items()}

    def check_trained(self) -> None:
        if not self.trained:
            raise InputError(
                "This DETR's mask head is untrained, so its masks would be noise. Train it with "
                "configs/detr_coco21_masks.py, or load facebook/detr-resnet-50-panoptic."
            )

    def segment(self, proposals: Proposals, indices: Sequence[int]) -> Tensor:
        chunks = proposals.boxes.new_tensor(indices, dtype=torch.long).split(8)  # to bound the memory
        with fast_precision(proposals.boxes.device, enabled=proposals.features.projected.dtype != torch.float32):
            return torch.cat([self(proposals.features, torch.zeros_like(chunk), chunk) for chunk in chunks])

    def _attention(self, features: DETRFeatures, images: Tensor, queries: Tensor) -> Tensor:
        """(N, heads, h, w), with one softmax over all heads and cells."""
        query = self.query(features.objects[images, queries]).unflatten(-1, (self.num_heads, -1))
        key = self.key(features.memory).unflatten(-1, (self.num_heads, -1))[images]
        logits = torch.einsum("nhd,nchd->nhc", query * query.shape[-1] ** -0.5, key)
        if features.padding is not None:
            logits = logits.masked_fill(features.padding[images, None], -torch.inf)
        return logits.flatten(1).softmax(1).unflatten(1, (self.num_heads, *features.projected.shape[2:]))

    def _refine(self, features: DETRFeatures, images: Tensor, queries: Tensor, attention: Tensor) -> Tensor:
        boxes = features.boxes[images, queries]

        def located(level: int, x: Tensor) -> Tensor:
            return x + self.box_prior(level, boxes, x.shape[2:]) if self.box_prior else x

        x = self.stem(located(0, torch.cat([features.projected[images], attention], dim=1)))
        levels = zip(self.adapters, self.stages, features.laterals, strict=True)
        for level, (adapter, stage, lateral) in enumerate(levels, 1):
            x = stage(located(level, adapter(lateral)[images] + interpolate(x, lateral.shape[2:], mode="nearest")))
        logits = self.output(x)[:, 0].float()
        return logits + self.box_prior.log_inside(boxes, logits.shape[1:]) if self.box_prior else logits


def dice_and_focal(logits: Tensor, masks: Tensor) -> dict[str, Tensor]:
    """Each object's two losses, with `logits` (N, h, w) enlarged to `masks` (N, H, W)."""
    logits = interpolate(logits[:, None], masks.shape[1:], mode="bilinear").flatten(1)
    masks, probabilities = masks.flatten(1), logits.sigmoid()
    dice = 1 - (2 * (probabilities * masks).sum(1) + 1) / (probabilities.sum(1) + masks.sum(1) + 1)
    return {"loss_dice": dice, "loss_focal": sigmoid_focal_loss(logits, masks, alpha=0.25, gamma=2).mean(1)}


def _attention_loss(attention: Tensor, masks: Tensor) -> Tensor:
    """The KL divergence of each object's attention, summed over the heads, from an even spread over its mask."""
    target = normalize(adaptive_avg_pool2d(masks[:, None], (attention.shape[2], attention.shape[3])).flatten(1), p=1)
    return kl_div((attention.sum(1).flatten(1) + 1e-9).log(), target, reduction="none").sum(1)


def _block(in_channels: int, out_channels: int) -> nn.Module:
    conv = nn.Conv2d(in_channels, out_channels, 3, padding=1)
    return nn.Sequential(conv, nn.GroupNorm(8, out_channels), nn.ReLU(inplace=True))
