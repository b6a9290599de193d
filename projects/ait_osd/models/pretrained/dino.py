"""DINOv2's patch features (Oquab et al., 2023), which tell things apart that have no name."""

from collections.abc import Sequence
from functools import partial
from math import isqrt
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from ait_osd.models.utils import full_precision, stretch
from .base import Pretrained


class Dino(Pretrained):
    architecture = "Dinov2Model"
    tower: str | None = "encoder"
    example_shape = 2, 3, 42, 56

    def prepare(self, network: Any) -> Any:
        table = network.embeddings.position_embeddings[0].to(self.mean.device)
        network.embeddings.interpolate_pos_encoding = partial(_positions, table, self.config["patch_size"])
        return super().prepare(network)

    def compute(self, images: Tensor) -> tuple[Tensor, ...]:
        return (self.network(pixel_values=self.normalise(images)).last_hidden_state.float(),)

    def forward(self, images: Tensor) -> Tensor:
        """From (N, 3, H, W) uint8 to (N, rows, columns, D)."""
        return self.tokens(images)[:, 1:].unflatten(1, (images.shape[2] // self.config["patch_size"], -1))

    def tokens(self, images: Tensor) -> Tensor:
        """(N, 1 + patches, D): the class token, and the patches row by row."""
        return self.run(images)[0]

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


def _positions(table: Tensor, patch: int, tokens: Tensor, height: int, width: int) -> Tensor:
    """transformers' bicubic resizing of the position embeddings, as two products: ONNX Runtime's takes 60 ms."""
    side = isqrt(len(table) - 1)
    identity = torch.eye(side, device=table.device)[None, None]
    down, across = (interpolate(identity, (size // patch, side), mode="bicubic")[0, 0] for size in (height, width))
    with full_precision(table):
        grid = across @ (down @ table[1:].view(side, -1)).unflatten(1, (side, -1))
    return torch.cat([table[:1], grid.flatten(0, 1)])[None].to(tokens.dtype)
