"""An example as pixels."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor


class Patch(NamedTuple):
    """An object in its picture: a (3, H, W) uint8 RGB image, and a box or None for the whole image."""

    image: Tensor
    box: Sequence[float] | None = None

    def crop(self) -> Tensor:
        """The pixels in the box, at least one. Coordinates are truncated, and the end row and column excluded."""
        if self.box is None:
            return self.image
        height, width = self.image.shape[1:]
        x0, y0, x1, y1 = (max(int(value), 0) for value in self.box)
        x0, y0 = min(x0, width - 1), min(y0, height - 1)
        return self.image[:, y0 : max(y1, y0 + 1), x0 : max(x1, x0 + 1)]
