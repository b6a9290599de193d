"""MMDetection's DETR with an optional mask head. It trains as an ordinary detector and serves as a proposer."""

from collections.abc import Sequence
from typing import Any

import torch
from mmdet.models import DETR
from mmdet.structures import DetDataSample
from mmdet.structures.bbox import bbox_cxcywh_to_xyxy
from mmengine.logging import print_log
from mmengine.structures import InstanceData
from torch import Tensor
from torchvision.ops import clip_boxes_to_image, nms

from ait_osd.errors import InputError
from ait_osd.models.propose_match.parts import Proposals
from ait_osd.models.publishing import load_shipped
from ait_osd.models.utils import (
    fast_precision,
    fit,
    full_precision,
    load_weights,
    normalise,
    read_weights,
    use_channels_last,
)
from ait_osd.registry import MODELS
from ait_osd.structures.masks import paste_masks
from .detr_mask_head import DETRFeatures
from .detr_weights import read_transformers_detr


@MODELS.register_module()
class MaskDETR(DETR):
    """The backbone must return all four stages.

    Args:
        classes: The names of the labels, or None to treat all objects as one class.
        pretrained: A transformers DETR, by hub name or folder. Classes take their weights by name.
        pretrained_backbone: An ImageNet ResNet instead, for a DETR that must not have seen COCO.
        frozen_boxes: Train the mask head alone.
        reduced_precision: Detect in 16 bits where that is faster.
    """

    def __init__(
        self,
        classes: Sequence[str] | None,
        bbox_head: dict,
        mask_head: dict | None = None,
        pretrained: str | None = None,
        pretrained_backbone: str | None = None,
        frozen_boxes: bool = False,
        reduced_precision: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(bbox_head=dict(bbox_head, num_classes=len(classes or ["object"])), **kwargs)
        self.classes, self.frozen_boxes, self.reduced_precision = classes, frozen_boxes, reduced_precision
        self.pretrained, self.pretrained_backbone = pretrained, pretrained_backbone
        if frozen_boxes:
            self.requires_grad_(False)
        self.mask_head = mask_head and MODELS.build(mask_head)
        self._random_classes = list(classes or ["object"])
        use_channels_last(self)

    def init_weights(self) -> None:
        super().init_weights()
        if self.pretrained:
            self._load_transformers(self.pretrained)
        elif self.pretrained_backbone:
            load_weights(self.backbone, read_weights(self.pretrained_backbone), self.pretrained_backbone)

    def init_pretrained(self) -> None:
        if self.pretrained:
            self._load_transformers(self.pretrained)
        if self._random_classes:
            raise InputError(f"This DETR has no weights for {', '.join(self._random_classes)}. Train it first.")

    def train(self, mode: bool = True) -> MaskDETR:
        return super().train(mode and not self.frozen_boxes)  # the mask head is the same in both modes

    def run(self, inputs: Tensor, samples: Sequence[DetDataSample]) -> tuple[Tensor, Tensor, DETRFeatures]:
        """Each decoder layer's logits (L, B, Q, classes + 1) and normalised (cx, cy, w, h) boxes (L, B, Q, 4)."""
        *laterals, top = self.backbone(inputs)
        [projected] = self.neck([top])
        encoder_inputs, decoder_inputs = self.pre_transformer([projected], samples)
        memory = self.forward_encoder(**encoder_inputs)["memory"]
        objects = self.forward_decoder(**decoder_inputs, **self.pre_decoder(memory)[0])["hidden_states"]
        with full_precision(objects):
            logits, boxes = self.bbox_head(objects.float())
        shares = torch.tensor([[sample.img_shape[::-1] * 2] for sample in samples]) / torch.tensor(
            inputs.shape[:1:-1] * 2
        )
        located = boxes[-1].detach() * shares.to(boxes.device, non_blocking=True)
        padding = encoder_inputs["feat_mask"]
        return logits, boxes, DETRFeatures(objects[-1], memory, projected, laterals[::-1], padding, located)

    def loss(self, batch_inputs: Tensor, batch_data_samples: Sequence[DetDataSample]) -> dict[str, Tensor]:
        logits, boxes, features = self.run(batch_inputs, batch_data_samples)
        truth = [sample.gt_instances for sample in batch_data_samples]
        metas = [sample.metainfo for sample in batch_data_samples]
        if self.classes is None:
            truth = [each.new(**dict(each.items(), labels=torch.zeros_like(each.labels))) for each in truth]
        with full_precision(logits):
            losses = {} if self.frozen_boxes else self.bbox_head.loss_by_feat(logits, boxes, truth, metas)
            if not self.mask_head:
                return losses
            images, queries, masks = self._match(logits[-1], boxes[-1], truth, metas)
        return losses | self.mask_head.loss(features, images, queries, masks)

    def predict(
        self, batch_inputs: Tensor, batch_data_samples: Sequence[DetDataSample], rescale: bool = True
    ) -> Sequence[DetDataSample]:
        """Closed-set detections. Each image runs without the batch's padding, which would change its result."""
        for inputs, sample in zip(batch_inputs, batch_data_samples, strict=True):
            height, width = sample.img_shape
            shape = sample.ori_shape if rescale else sample.img_shape
            probabilities, boxes, features = self._detect(inputs[None, :, :height, :width], shape)
            scores, labels = probabilities[:, :-1].max(1)
            [kept] = (scores > self.test_cfg.score_thr).nonzero(as_tuple=True)
            sample.pred_instances = InstanceData(bboxes=boxes[kept], scores=scores[kept], labels=labels[kept])
            if self.mask_head:
                self.mask_head.check_trained()
                logits = self.mask_head.segment(Proposals(inputs, boxes, scores, features), kept.tolist())
                sample.pred_instances.masks = paste_masks(logits, shape)
        return batch_data_samples

    @property
    def input_size(self) -> int:
        return max(self.test_cfg.scale)

    @property
    def capacity(self) -> int:
        return self.num_queries // 4  # DETR starts to miss objects well before its queries run out

    def propose(self, image: Tensor) -> Proposals:
        """The outputs whose objectness, 1 - p(no object), is above `test_cfg.score_thr`.

        With `test_cfg.nms_iou`, an object that DETR gives two names is proposed once.
        """
        inputs = normalise(fit(image, self.test_cfg.scale)[None], self.data_preprocessor)
        probabilities, boxes, features = self._detect(inputs, image.shape[1:])
        objectness = 1 - probabilities[:, -1]
        kept = ((objectness > self.test_cfg.score_thr) & (boxes[:, 2:] > boxes[:, :2]).all(1)).nonzero()[:, 0]
        if iou := self.test_cfg.get("nms_iou"):
            kept = kept[nms(boxes[kept], objectness[kept], iou)]
        features = features._replace(objects=features.objects[:, kept], boxes=features.boxes[:, kept])
        return Proposals(image, boxes[kept], objectness[kept], features if self.mask_head else None)

    def _detect(self, inputs: Tensor, shape: Sequence[int]) -> tuple[Tensor, Tensor, Any]:
        """One unpadded image's class probabilities, and its boxes in pixels of an image of `shape`."""
        sample = DetDataSample(metainfo={"img_shape": inputs.shape[2:], "batch_input_shape": inputs.shape[2:]})
        with fast_precision(inputs.device, self.reduced_precision):
            logits, boxes, features = self.run(inputs, [sample])
        return logits[-1, 0].softmax(1), clip_boxes_to_image(_in_pixels(boxes[-1, 0], shape), tuple(shape)), features

    def _match(
        self, logits: Tensor, boxes: Tensor, truth: Sequence[InstanceData], metas: Sequence[dict]
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The last layer's Hungarian matching: each matched output's image and query, and its padded true mask."""
        device, assigned = logits.device, []
        logits, boxes, truth = logits.cpu(), boxes.cpu(), [each.cpu() for each in truth]  # where SciPy will match them
        for image, (instances, meta) in enumerate(zip(truth, metas, strict=True)):
            predicted = InstanceData(scores=logits[image], bboxes=_in_pixels(boxes[image], meta["img_shape"])).detach()
            assigned.append(self.bbox_head.assigner.assign(predicted, instances, meta).gt_inds)
        masks = [
            instances.masks.pad(meta["batch_input_shape"]).to_tensor(torch.bool, "cpu")[inds[inds > 0] - 1]
            for instances, meta, inds in zip(truth, metas, assigned, strict=True)
        ]
        images, queries = torch.stack(assigned).nonzero(as_tuple=True)
        return images.to(device), queries.to(device), torch.cat(masks).to(device)

    def _load_transformers(self, source: str) -> None:
        weights, rows = read_transformers_detr(source)
        self._random_classes = [name for name in self._random_classes if name not in rows]
        for key, ours in self.bbox_head.fc_cls.state_dict(prefix="bbox_head.fc_cls.").items():
            if (theirs := weights.get(key)) is not None and theirs.shape[1:] == ours.shape[1:]:
                for label, name in enumerate(self.classes or ()):
                    if name in rows:
                        ours[label] = theirs[rows[name]]
                ours[-1] = theirs[-1]  # no object
                weights[key] = ours
        if self.mask_head and "mask_head.output.weight" in weights:
            weights["mask_head.trained"] = torch.tensor(True)
            self.mask_head.box_prior = None  # DETR's own head has none
        elif self.mask_head:
            if self.mask_head.weights:
                load_shipped(self.mask_head, self.mask_head.weights)
            weights |= self.mask_head.state_dict(prefix="mask_head.")
        load_weights(self, weights, source)
        if self._random_classes:
            print_log(f"Not in {source}, so starting at random: {', '.join(self._random_classes)}", "current")


def _in_pixels(boxes: Tensor, shape: Sequence[int]) -> Tensor:
    height, width = shape
    return bbox_cxcywh_to_xyxy(boxes) * boxes.new_tensor([width, height, width, height])
