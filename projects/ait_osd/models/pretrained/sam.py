"""SAM 2.1, prompted with boxes (Ravi et al., 2024)."""

from typing import Any

import torch
from torch import Tensor
from torchvision.transforms.v2.functional import resize

from ait_osd.errors import InputError
from ait_osd.models.utils import fast_precision
from .base import Pretrained

_BOXES_AT_ONCE = 4
_STRIDES = 4, 8, 16  # of the feature maps that the decoder reads
_COARSEST_STRIDE = 32


class Sam(Pretrained):
    """The latest image's features are kept, so that further boxes in it need no second pass of the encoder.

    Args:
        size: The side that an image is stretched to. SAM was trained at 1024, and its time grows with the area.
    """

    architecture, tower = "Sam2Model", "vision_encoder.backbone"
    _latest: tuple[Tensor, tuple[Tensor, ...]] | None = None

    def __init__(self, source: str, reduced_precision: bool = True, size: int = 1024) -> None:
        super().__init__(source, reduced_precision)
        if size <= 0 or size % _COARSEST_STRIDE:
            raise InputError(f"SAM's size must be a multiple of {_COARSEST_STRIDE}, not {size}.")
        self.size, self.example_shape = size, (1, 3, size, size)

    def prepare(self, network: Any) -> Any:
        """Prompts need fp32, so the precision is set for each call."""
        network.backbone_feature_sizes = [(self.size // stride,) * 2 for stride in _STRIDES]
        network.prompt_encoder.image_embedding_size = network.backbone_feature_sizes[-1]
        network.prompt_encoder.input_image_size = self.size
        return network

    def compute(self, images: Tensor) -> tuple[Tensor, ...]:
        """The feature maps of one image, the finest first."""
        with fast_precision(images.device, self.reduced_precision):
            return tuple(self.network.get_image_embeddings(self.normalise(images.view(self.example_shape))))

    def forward(self, image: Tensor, boxes: Tensor) -> Tensor:
        """Logits (N, h, w) that span the (3, H, W) uint8 `image`, for N `boxes` in its pixels."""
        if not len(boxes):
            return boxes.new_empty(0, 1, 1)
        network, size, logits = self.network, self.size, []
        boxes = boxes * size / boxes.new_tensor([image.shape[2], image.shape[1]] * 2)
        prompts, no_mask = network.get_prompt_embeddings(input_boxes=boxes[None])
        positions = network.get_image_wide_positional_embeddings()
        *fine, coarse = self._encode(resize(image, [size, size], antialias=True).to(boxes.device, copy=True))
        with fast_precision(boxes.device, self.reduced_precision):
            for part in prompts.split(_BOXES_AT_ONCE, 1):
                decoded = network.mask_decoder(
                    coarse, positions, part, no_mask, multimask_output=False, high_resolution_features=fine
                )
                logits.append(decoded[0][0, :, 0].float())
        return torch.cat(logits)

    def _encode(self, pixels: Tensor) -> tuple[Tensor, ...]:
        if self._latest is None or not torch.equal(self._latest[0], pixels):
            self._latest = pixels, self.run(pixels[None])
        return self._latest[1]
