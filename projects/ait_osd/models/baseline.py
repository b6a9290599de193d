"""The baseline that the default model is measured against: transformers' image-guided detection with OWL-ViT."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import torch
from mmengine.model import BaseModel
from mmengine.structures import InstanceData
from torch import Tensor
from torchvision.ops import box_convert, nms

from ait_osd.errors import InputError
from ait_osd.registry import MODELS
from ait_osd.structures.query import Patch, Query
from .base import OneShotDetector
from .pretrained.owl import OWL_VIT, OwlViT
from .utils import stretch


class _Target(NamedTuple):
    features: Tensor  # (1, N, 768)
    boxes: Tensor  # (N, 4) in pixels


@MODELS.register_module()
class OwlImageGuided(BaseModel, OneShotDetector):
    """`image_guided_detection`, cut into its three steps so that no picture is encoded twice.

    Several examples are averaged, as in OWL-ViT's paper.

    Args:
        scores: "rescaled" is transformers' post-processing, which scales each image's best box to 1. "raw" ranks by
            the logit, and accepts what has a probability of 0.5.
        nms_iou: transformers' default, for both.
    """

    def __init__(
        self,
        scores: Literal["raw", "rescaled"] = "raw",
        nms_iou: float = 0.3,
        source: str = OWL_VIT,
        reduced_precision: bool = True,
    ) -> None:
        super().__init__()
        self.scores, self.nms_iou, self.owl = scores, nms_iou, OwlViT(source, reduced_precision)

    def init_pretrained(self) -> None:
        self.owl.network.eval()

    def forward(self, *args: Any, **kwargs: Any) -> None:
        raise InputError("OwlImageGuided is not trained here.")

    def encode_query(self, patches: Sequence[Patch]) -> list[Tensor]:
        grids = (self._read(patch.crop()) for patch in patches)
        return [self.owl.network.embed_image_query(grid.flatten(1, 2), grid)[0][0, 0] for grid in grids]

    def encode_target(self, images: Sequence[Tensor]) -> list[_Target]:
        targets = []
        for image, grid in zip(images, map(self._read, images), strict=True):
            boxes = box_convert(self.owl.network.box_predictor(grid.flatten(1, 2), grid)[0], "cxcywh", "xyxy")
            targets.append(_Target(grid.flatten(1, 2), boxes * boxes.new_tensor([image.shape[2], image.shape[1]] * 2)))
        return targets

    def check_queries(self, queries: Sequence[Query]) -> None:
        if any(query.negatives for query in queries):
            raise InputError("OwlImageGuided takes no negative examples.")

    def match(self, target: _Target, queries: Sequence[Query]) -> list[InstanceData]:
        embeddings = torch.stack([torch.stack(query.positives).mean(0) for query in queries])
        results = []
        for logits in self.owl.network.class_predictor(target.features, embeddings[None])[0][0].T:
            # Probabilities saturate at 1 in fp32. Dividing the raw logits avoids that, and keeps their order.
            scores = (logits / 10 if self.scores == "raw" else logits).sigmoid()
            kept = nms(target.boxes, scores, self.nms_iou)
            boxes, scores = target.boxes[kept], scores[kept]
            if self.scores == "rescaled":
                scores = (scores / (scores[0] + 1e-6) - 0.1) / 0.9
                boxes, scores = boxes[scores > 0], scores[scores > 0]
            results.append(InstanceData(bboxes=boxes, scores=scores, accepted=scores >= 0.5))
        return results

    def _read(self, image: Tensor) -> Tensor:
        size, side = self.owl.input_size, self.owl.network.num_patches_width
        return self.owl.features(stretch(image, size, size)[None])[0].unflatten(1, (side, side))
