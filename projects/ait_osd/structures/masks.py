"""Masks: from logits to pixels, and from pixels to COCO's run-length encoding."""

from collections.abc import Collection, Sequence
from math import ceil, floor
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from pycocotools import mask as coco_mask
from torch import Tensor
from torch.nn.functional import interpolate


def paste_masks(logits: Tensor, shape: Sequence[int], exclusive: Collection[int] = ()) -> Tensor:
    """Turn (N, h, w) logits that span the image into (N, H, W) booleans on their device, singly to bound the memory.

    Among the maps whose indices are in `exclusive`, a pixel belongs only to the highest logit.
    """
    device = logits.device
    masks = torch.empty(len(logits), *shape, dtype=torch.bool, device=device)
    highest, owner = torch.zeros(*shape, device=device), torch.full(tuple(shape), -1, dtype=torch.int32, device=device)
    for index, values in enumerate(logits):
        values = interpolate(values[None, None], tuple(shape), mode="bilinear")[0, 0]
        if index in exclusive:
            owner.masked_fill_(values > highest, index)
            torch.maximum(highest, values, out=highest)
        else:
            masks[index] = values > 0
    for index in exclusive:
        masks[index] = owner == index
    return masks


def encode_masks(masks: Tensor | np.ndarray) -> list[dict]:
    """Encode (N, H, W) boolean masks, ready for JSON."""
    column_major = torch.as_tensor(masks).mT.contiguous().cpu().numpy().view(np.uint8).T
    return [rle | {"counts": rle["counts"].decode()} for rle in coco_mask.encode(column_major)]


class CroppedMask(NamedTuple):
    """A mask as the smallest rectangle of `pixels` that holds it, with its corner at (`x`, `y`) of the image.

    Hundreds of masks in a large image take no more memory in this form than the image itself.
    """

    x: int
    y: int
    pixels: np.ndarray

    @classmethod
    def of(cls, mask: np.ndarray) -> CroppedMask:
        rows = np.flatnonzero(mask.any(1))
        if not len(rows):
            return cls(0, 0, np.zeros((1, 1), bool))
        band = mask[rows[0] : rows[-1] + 1]
        columns = np.flatnonzero(band.any(0))
        return cls(int(columns[0]), int(rows[0]), band[:, columns[0] : columns[-1] + 1].copy())

    @classmethod
    def filling(cls, box: np.ndarray) -> CroppedMask:
        """Every pixel that the (x0, y0, x1, y1) `box` reaches into."""
        x0, y0, x1, y1 = _pixel_bounds(box)
        return cls(x0, y0, np.ones((y1 - y0, x1 - x0), bool))

    @property
    def box(self) -> tuple[int, int, int, int]:
        return self.x, self.y, self.x + self.pixels.shape[1], self.y + self.pixels.shape[0]

    def within(self, box: np.ndarray) -> CroppedMask:
        """Without the pixels that `box` does not reach into."""
        x0, y0, x1, y1 = np.subtract(_pixel_bounds(box), [self.x, self.y] * 2).clip(min=0).tolist()
        part = self.of(self.pixels[y0:y1, x0:x1])
        return part._replace(x=self.x + x0 + part.x, y=self.y + y0 + part.y)

    def mapped(self, scale: Sequence[float], offset: Sequence[int]) -> CroppedMask:
        """The mask in an image where the pixel (x, y) of its own lies at (x, y) x `scale` + `offset`."""
        corners = np.reshape(self.box, (2, 2))
        start, stop = (corners * scale).round().astype(int)
        resized = Image.fromarray(self.pixels * np.uint8(255)).resize(tuple(stop - start), Image.Resampling.BILINEAR)
        x, y = (start + offset).tolist()
        return CroppedMask(x, y, np.asarray(resized) > 127)

    def paste_into(self, canvas: np.ndarray) -> None:
        canvas[self.y : self.y + self.pixels.shape[0], self.x : self.x + self.pixels.shape[1]] = self.pixels

    def rle(self, height: int, width: int) -> dict:
        """COCO's run-length encoding, in an image of this size."""
        columns, rows = np.nonzero(np.diff(self.pixels.T, prepend=False, append=False))
        # A run that ends at the foot of one column and one that starts at the head of the next are the same run.
        edges, times = np.unique((columns + self.x) * height + rows + self.y, return_counts=True)
        runs = np.diff([0, *edges[(times == 1) & (edges < height * width)], height * width])
        encoded = coco_mask.frPyObjects({"size": [height, width], "counts": runs.tolist()}, height, width)
        return {"size": [height, width], "counts": encoded["counts"].decode()}

    def to_json(self) -> list:
        return [self.x, self.y, encode_masks(self.pixels[None])[0]]

    @classmethod
    def from_json(cls, stored: list) -> CroppedMask:
        x, y, rle = stored
        return cls(x, y, coco_mask.decode(rle).astype(bool))


def _pixel_bounds(box: np.ndarray) -> list[int]:
    return [floor(box[0]), floor(box[1]), ceil(box[2]), ceil(box[3])]
