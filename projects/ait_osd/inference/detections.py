"""What was found in one image."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from mmengine.structures import InstanceData
from PIL import Image
from torch import Tensor

from ait_osd.images import to_pil
from ait_osd.inference.drawing import draw


@dataclass(frozen=True, eq=False)
class Detections:
    """N objects, best first, in pixels of the image as a person sees it.

    Attributes:
        boxes: (N, 4) as (x0, y0, x1, y1).
        scores: (N,) in [0, 1].
        names: The name of each object's query.
        masks: (N, H, W) booleans, if they were asked for.
        image: (3, H, W) uint8 RGB.
    """

    boxes: np.ndarray
    scores: np.ndarray
    names: list[str]
    masks: np.ndarray | None = field(repr=False)
    image: Tensor = field(repr=False)

    @classmethod
    def of(cls, image: Tensor, found: InstanceData, names: Sequence[str]) -> "Detections":
        found = found.numpy()
        return cls(found.bboxes, found.scores, list(names), found.get("masks"), image)

    def __len__(self) -> int:
        return len(self.scores)

    def plot(self) -> Image.Image:
        """The image with the boxes, names, scores and masks drawn on it."""
        return draw(to_pil(self.image), self.boxes, self.scores, self.names, self.masks)
