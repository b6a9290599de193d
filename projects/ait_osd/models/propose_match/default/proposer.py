"""OWL-ViT's boxes as proposals."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ait_osd.models.pretrained.owl import OwlBoxes, OwlViT
from ait_osd.models.propose_match.parts import Proposals
from ait_osd.models.utils import full_precision, stretch
from ait_osd.registry import MODELS


@MODELS.register_module()
class OwlProposer(OwlViT):
    @property
    def capacity(self) -> int:
        return self.num_patches // 10  # from here on, neighbours compete for a patch

    def propose(self, image: Tensor) -> Proposals:
        return self.propose_all([image])[0]

    def propose_all(self, images: Sequence[Tensor]) -> list[Proposals]:
        size = self.input_size
        with full_precision(self.mean):  # the network chooses its own
            found = self(torch.stack([stretch(image, size, size) for image in images]))
        boxes = found.boxes * found.boxes.new_tensor([image.shape[:0:-1] * 2 for image in images])[:, None]
        features = map(OwlBoxes._make, zip(*found, strict=True))
        return list(map(Proposals, images, boxes, found.objectness_logits().sigmoid(), features, strict=True))
