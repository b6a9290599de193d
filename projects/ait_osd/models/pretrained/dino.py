"""DINOv2's patch features (Oquab et al., 2023), which tell things apart that have no name."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ait_osd.models.utils import stretch
from .base import Pretrained


class Dino(Pretrained):
    architecture = "Dinov2Model"

    def forward(self, images: Tensor) -> Tensor:
        """From (N, 3, H, W) uint8 to (N, rows, columns, D)."""
        return self.tokens(images)[:, 1:].unflatten(1, (images.shape[2] // self.config["patch_size"], -1))

    def tokens(self, images: Tensor) -> Tensor:
        """(N, 1 + patches, D): the class token, and the patches row by row."""
        return self.network(pixel_values=self.normalise(images)).last_hidden_state.float()

    def feature_grids(self, images: Sequence[Tensor], cells: int) -> list[Tensor]:
        """(rows, columns, D) for each image, in about `cells` square cells. Those of one shape are read together."""
        inputs, grids = [self._stretched(image, cells) for image in images], dict[int, Tensor]()
        for shape in {image.shape for image in inputs}:
            indices = [index for index, image in enumerate(inputs) if image.shape == shape]
            grids.update(zip(indices, self(torch.stack([inputs[index] for index in indices])), strict=True))
        return [grids[index] for index in range(len(images))]

    def _stretched(self, image: Tensor, cells: int) -> Tensor:
        rows = min(max(round((cells * image.shape[1] / image.shape[2]) ** 0.5), 1), cells)
        patch = self.config["patch_size"]
        return stretch(image, patch * rows, patch * round(cells / rows))
