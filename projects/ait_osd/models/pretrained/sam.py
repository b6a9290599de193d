"""SAM 2.1, prompted with boxes (Ravi et al., 2024)."""

from typing import Any

import torch
from torch import Tensor
from torchvision.transforms.v2.functional import resize

from .base import Pretrained

_BOXES_AT_ONCE = 4


class Sam(Pretrained):
    """The latest image's features are kept, so that further boxes in it need no second pass of the encoder."""

    architecture = "Sam2Model"
    _latest: tuple[Tensor, list[Tensor]] | None = None

    def prepare(self, network: Any) -> Any:
        return network  # prompts need fp32, so the precision is set for each call

    def forward(self, image: Tensor, boxes: Tensor) -> Tensor:
        """Logits (N, h, w) that span the (3, H, W) uint8 `image`, for N `boxes` in its pixels."""
        if not len(boxes):
            return boxes.new_empty(0, 1, 1)
        network, size, logits = self.network, self.network.config.prompt_encoder_config.image_size, []
        boxes = boxes * size / boxes.new_tensor([image.shape[2], image.shape[1]] * 2)
        prompts, no_mask = network.get_prompt_embeddings(input_boxes=boxes[None])
        positions = network.get_image_wide_positional_embeddings()
        with torch.autocast(boxes.device.type, self.dtype, enabled=self.dtype != torch.float32):
            *fine, coarse = self._encode(resize(image, [size, size], antialias=True).to(boxes.device, copy=True))
            for part in prompts.split(_BOXES_AT_ONCE, 1):
                decoded = network.mask_decoder(
                    coarse, positions, part, no_mask, multimask_output=False, high_resolution_features=fine
                )
                logits.append(decoded[0][0, :, 0].float())
        return torch.cat(logits)

    def _encode(self, pixels: Tensor) -> list[Tensor]:
        if self._latest is None or not torch.equal(self._latest[0], pixels):
            self._latest = pixels, self.network.get_image_embeddings(self.normalise(pixels[None]))
        return self._latest[1]
