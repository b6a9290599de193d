"""SAM 2.1 as a mask head, prompted with boxes (Ravi et al., 2024)."""

import weakref
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torchvision.transforms.v2.functional import resize

from ait_osd.models.pretrained.base import Pretrained
from ait_osd.models.propose_match.parts import Proposals
from ait_osd.registry import MODELS

_BOXES_AT_ONCE = 4


@MODELS.register_module()
class SamMaskHead(Pretrained):
    """An image without a box to segment costs nothing, and further boxes in the same image need no second reading."""

    architecture = "Sam2Model"
    _latest: tuple[weakref.ref, list[Tensor]] | None = None

    def check_trained(self) -> None:
        """Load the network now, so that a failed download stops a run before its first image."""
        self.network.eval()

    def prepare(self, network: Any) -> Any:
        return network  # prompts need fp32, so the precision is set for each call

    def segment(self, proposals: Proposals, indices: Sequence[int]) -> Tensor:
        if not indices:
            return proposals.boxes.new_empty(0, 1, 1)
        size = self.network.config.prompt_encoder_config.image_size
        boxes = proposals.boxes[list(indices)]
        boxes = boxes * size / boxes.new_tensor([proposals.image.shape[2], proposals.image.shape[1]] * 2)
        network, logits = self.network, []
        prompts, no_mask = network.get_prompt_embeddings(input_boxes=boxes[None])
        positions = network.get_image_wide_positional_embeddings()
        with torch.autocast(boxes.device.type, self.dtype, enabled=self.dtype != torch.float32):
            *fine, coarse = self._read(proposals, size)
            for part in prompts.split(_BOXES_AT_ONCE, 1):
                decoded = network.mask_decoder(
                    coarse, positions, part, no_mask, multimask_output=False, high_resolution_features=fine
                )
                logits.append(decoded[0][0, :, 0].float())
        return torch.cat(logits)

    def _read(self, proposals: Proposals, size: int) -> list[Tensor]:
        if self._latest is None or self._latest[0]() is not proposals.image:
            pixels = self.normalise(resize(proposals.image, [size, size], antialias=True)[None])
            self._latest = weakref.ref(proposals.image), self.network.get_image_embeddings(pixels)
        return self._latest[1]
