"""A Faster R-CNN whose two stages both see the query: the architecture that AIT and CoAE share (AIT, figure 2)."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from itertools import islice
from typing import NamedTuple

import torch
from mmdet.structures import DetDataSample
from mmengine import ConfigDict
from mmengine.model import BaseModel
from mmengine.structures import InstanceData
from torch import Tensor, nn
from torchvision.ops import clip_boxes_to_image, nms

from ait_osd.errors import InputError
from ait_osd.models.base import OneShotDetector
from ait_osd.models.publishing import load_shipped
from ait_osd.models.utils import (
    fast_precision,
    fit,
    fit_square,
    full_precision,
    load_weights,
    normalise,
    read_weights,
    stretch,
    use_channels_last,
)
from ait_osd.registry import MODELS
from ait_osd.structures.query import Patch, Query


class Target(NamedTuple):
    """An image's backbone features (1, C, H, W), with its (height, width) as resized and as given."""

    features: Tensor
    shape: tuple[int, int]
    original_shape: tuple[int, int]


@MODELS.register_module()
class SiameseRCNN(BaseModel, OneShotDetector):
    """One backbone for target and query, a co-attention `neck`, an RPN and a `SiameseRoIHead`.

    `pretrained` is a hub name or a local file with a whole ResNet in torchvision's layout. It fills the backbone
    and the RoI head's res5. With `reduced_precision`, inference runs in 16 bits where that is faster. The query is
    padded to a square, or with `stretch_query` stretched to one, as RoIAlign does with a proposal. `weights` names
    a set of shipped weights for all that is trained.
    """

    def __init__(
        self,
        data_preprocessor: dict,
        backbone: dict,
        neck: dict | None,
        rpn_head: dict,
        roi_head: dict,
        train_cfg: ConfigDict,
        test_cfg: ConfigDict,
        query_size: int = 128,
        pretrained: str | None = None,
        reduced_precision: bool = True,
        stretch_query: bool = False,
        weights: str | None = None,
    ) -> None:
        super().__init__(data_preprocessor)
        self.train_cfg, self.test_cfg, self.query_size, self.pretrained = train_cfg, test_cfg, query_size, pretrained
        self.reduced_precision, self.stretch_query, self.weights = reduced_precision, stretch_query, weights
        self.backbone = MODELS.build(backbone)
        self.neck = _build_co_attention(neck) if neck else _NoCoAttention()
        self.rpn_head = MODELS.build(dict(rpn_head, train_cfg=train_cfg.rpn, test_cfg=test_cfg.rpn))
        self.roi_head = MODELS.build(dict(roi_head, train_cfg=train_cfg.rcnn))
        use_channels_last(self)

    def init_weights(self) -> None:
        super().init_weights()
        if self.pretrained:
            weights = read_weights(self.pretrained)
            load_weights(self.backbone, weights, self.pretrained)
            load_weights(self.roi_head.shared_head, weights, self.pretrained)
        if self.weights:
            load_shipped(self, self.weights)

    def init_pretrained(self) -> None:
        if not self.weights:
            raise InputError("This model has to be trained first. Give a checkpoint from tools/train.py.")
        load_shipped(self, self.weights)

    def forward(self, inputs: Tensor, data_samples: Sequence[DetDataSample], mode: str = "loss") -> dict[str, Tensor]:
        """The losses of a padded batch of targets, whose samples each hold a `query` crop and its `query_label`."""
        if mode != "loss":
            raise ValueError("Predictions come from encode_query, encode_target and match, as in PairTestLoop.")
        metas = [sample.metainfo for sample in data_samples]
        unmixed = self.backbone(inputs)[-1], self._embed_crops([sample.query for sample in data_samples])
        target, query = self.neck(*unmixed, self._unpadded_cells(unmixed[0], metas))

        rpn_outputs = self._rpn(target)
        with full_precision(target):
            boxes = [sample.gt_instances.bboxes for sample in data_samples]  # of every seen class, as one class
            truth = [InstanceData(bboxes=each, labels=each.new_zeros(len(each), dtype=torch.long)) for each in boxes]
            ignored = [sample.get("ignored_instances") for sample in data_samples]
            losses = self.rpn_head.loss_by_feat(*rpn_outputs, truth, metas, ignored)
        with torch.no_grad():
            proposals = self._proposals(rpn_outputs, metas, self.train_cfg.rpn_proposal)
        return losses | self.roi_head.loss(target, query, proposals, data_samples, unmixed)

    def encode_query(self, patches: Sequence[Patch]) -> list[Tensor]:
        with self.precision():
            return list(self._embed_crops([patch.crop() for patch in patches]).float())

    def encode_target(self, images: Sequence[Tensor]) -> list[Target]:
        targets = []
        for image in images:  # one at a time: padding to a common canvas would change the features
            resized = fit(image, self.test_cfg.scale)
            with self.precision():
                features = self.backbone(normalise(resized[None], self.data_preprocessor))[-1]
            targets.append(Target(features, (resized.shape[1], resized.shape[2]), (image.shape[1], image.shape[2])))
        return targets

    @property
    def input_size(self) -> int:
        return max(self.test_cfg.scale)

    @property
    def capacity(self) -> int:
        return max(self.test_cfg.rpn.max_per_img // 4, 8)  # an object draws several proposals

    @property
    def usual_threshold(self) -> float:
        return self.test_cfg.threshold

    def check_queries(self, queries: Sequence[Query]) -> None:
        if any(query.negatives for query in queries):
            raise InputError("AIT and CoAE cannot use negative examples. Leave them out, or use another model.")

    def match(self, target: Target, queries: Sequence[Query]) -> list[InstanceData]:
        self.check_queries(queries)
        examples = [example for query in queries for example in query.positives]
        step = self.test_cfg.pairs_per_batch
        found = (
            instances
            for start in range(0, len(examples), step)
            for instances in self._search(target, torch.stack(examples[start : start + step]))
        )
        best = (self._best(InstanceData.cat(list(islice(found, len(query.positives)))), target) for query in queries)
        return [instances.to(target.features.device) for instances in best]

    def first_stage(self, target: Target, examples: Tensor) -> tuple[Tensor, Tensor, list[Tensor]]:
        """For B examples: both sides' features after co-attention, and each pair's proposals."""
        features, examples = self.neck(target.features, examples)
        metas = [{"img_shape": target.shape}] * len(examples)
        return features, examples, self._proposals(self._rpn(features), metas, self.test_cfg.rpn)

    def precision(self) -> AbstractContextManager:
        return fast_precision(self.data_preprocessor.device, self.reduced_precision)

    def _embed_crops(self, crops: Sequence[Tensor]) -> Tensor:
        size = self.query_size
        squares = torch.stack([stretch(c, size, size) if self.stretch_query else fit_square(c, size) for c in crops])
        return self.backbone(normalise(squares, self.data_preprocessor))[-1]

    def _unpadded_cells(self, features: Tensor, metas: Sequence[dict]) -> Tensor:
        """(B, H * W), True where a cell's first pixel is in the image."""
        shapes = torch.tensor([meta["img_shape"][:2] for meta in metas]).to(features.device, non_blocking=True)
        rows, columns = (torch.arange(n, device=features.device) * self.roi_head.stride for n in features.shape[2:])
        return ((rows < shapes[:, :1])[:, :, None] & (columns < shapes[:, 1:])[:, None]).flatten(1)

    def _rpn(self, target: Tensor) -> list[list[Tensor]]:
        return [[level.float() for level in levels] for levels in self.rpn_head([target])]

    def _proposals(self, rpn_outputs: list[list[Tensor]], metas: Sequence[dict], cfg: ConfigDict) -> list[Tensor]:
        return [found.bboxes for found in self.rpn_head.predict_by_feat(*rpn_outputs, batch_img_metas=metas, cfg=cfg)]

    def _search(self, target: Target, examples: Tensor) -> list[InstanceData]:
        """The results are on the CPU, which is quicker at the many small steps that follow."""
        with self.precision():
            found = self.roi_head.predict(*self.first_stage(target, examples), (target.features, examples))
        return [instances.cpu() for instances in found]

    def _best(self, found: InstanceData, target: Target) -> InstanceData:
        """Map to the original image and suppress duplicates, which leaves each object's best example."""
        (height, width), (original_height, original_width) = target.shape, target.original_shape
        scale = found.bboxes.new_tensor([original_width / width, original_height / height] * 2)
        found.bboxes = clip_boxes_to_image(found.bboxes * scale, target.original_shape)
        found.accepted = found.scores >= self.usual_threshold
        found = found[(found.bboxes[:, 2:] > found.bboxes[:, :2]).all(1)]
        return found[nms(found.bboxes, found.scores, self.test_cfg.nms_iou)]


class _NoCoAttention(nn.Module):
    def forward(self, target: Tensor, query: Tensor, mask: Tensor | None = None) -> tuple[Tensor, Tensor]:
        return target.expand(len(query), -1, -1, -1), query


def _build_co_attention(neck: dict) -> nn.Module:
    kind = MODELS.get(neck["type"]) if isinstance(neck["type"], str) else neck["type"]
    if getattr(kind, "__module__", "").startswith("mmdet.models.necks"):
        raise InputError(
            f"{kind.__name__} cannot be the neck of AIT or CoAE, which mixes one feature map with the query's. Use "
            "MultiHeadCoAttention or NonLocalCoAttention. For small objects, lower the RPN's anchor scales."
        )
    return MODELS.build(neck)
