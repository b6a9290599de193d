"""What was found in one image."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from mmengine.structures import InstanceData
from PIL import Image
from torch import Tensor

from ait_osd.inference.encoded import EncodedImage
from ait_osd.io.images.tensors import to_pil
from ait_osd.structures.drawing import draw
from ait_osd.structures.masks import CroppedMask


@dataclass(frozen=True, eq=False)
class Detections:
    """N objects, best first, in pixels of the image as a person sees it.

    Attributes:
        boxes: (N, 4) as (x0, y0, x1, y1). A box that was given in this image has exactly its own coordinates.
        scores: (N,) in [0, 1].
        names: The name of each object's query.
        cropped_masks: Each object's mask, if they were asked for.
        searched: The image that they are in.
        truncated: The names of which more were found than `max_detections` let through.
    """

    boxes: np.ndarray
    scores: np.ndarray
    names: list[str]
    cropped_masks: list[CroppedMask] | None = field(repr=False)
    searched: EncodedImage = field(repr=False)
    truncated: tuple[str, ...] = ()

    @classmethod
    def of(cls, image: Tensor, found: InstanceData, names: Sequence[str]) -> "Detections":
        found = found.numpy()
        masks = list(map(CroppedMask.of, found.masks)) if "masks" in found else None
        return cls(found.bboxes, found.scores, list(names), masks, EncodedImage.of(image))

    def __len__(self) -> int:
        return len(self.scores)

    @property
    def image(self) -> Tensor:
        """(3, H, W) uint8 RGB."""
        return self.searched.read()

    @cached_property
    def masks(self) -> np.ndarray | None:
        """(N, H, W) booleans, if they were asked for."""
        if self.cropped_masks is None:
            return None
        masks = np.zeros((len(self), *self.searched.size[::-1]), bool)
        for canvas, mask in zip(masks, self.cropped_masks, strict=True):
            mask.paste_into(canvas)
        return masks

    def plot(self) -> Image.Image:
        """The image with the boxes, names, scores and masks drawn on it."""
        return draw(to_pil(self.image), self.boxes, self.scores, self.names, self.cropped_masks)
