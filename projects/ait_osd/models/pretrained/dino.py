"""DINOv2's patch features (Oquab et al., 2023), which tell things apart that have no name."""

from torch import Tensor

from ait_osd.models.utils import stretch
from .base import Pretrained


class Dino(Pretrained):
    architecture = "Dinov2Model"

    def forward(self, images: Tensor) -> Tensor:
        """From (N, 3, H, W) uint8 to (N, rows, columns, D)."""
        tokens = self.network(pixel_values=self.normalise(images)).last_hidden_state
        return tokens[:, 1:].float().unflatten(1, (images.shape[2] // self.network.config.patch_size, -1))

    def feature_grid(self, image: Tensor, cells: int) -> Tensor:
        """(rows, columns, D) for one image, in about `cells` square cells, whatever its size and shape."""
        rows = min(max(round((cells * image.shape[1] / image.shape[2]) ** 0.5), 1), cells)
        patch = self.network.config.patch_size
        return self(stretch(image, patch * rows, patch * round(cells / rows))[None])[0]
