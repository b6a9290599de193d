"""Masks: from logits to pixels, and from pixels to COCO's run-length encoding."""

from collections.abc import Collection, Sequence

import numpy as np
import torch
from pycocotools import mask as coco_mask
from torch import Tensor
from torch.nn.functional import interpolate


def paste_masks(logits: Sequence[Tensor] | Tensor, shape: Sequence[int], rivals: Collection[int] = ()) -> Tensor:
    """Turn N logit maps that span the image into (N, H, W) booleans, one at a time to bound the memory.

    Among the maps whose indices are in `rivals`, a pixel belongs only to the highest logit.
    """
    device = logits[0].device if len(logits) else None
    masks = torch.empty(len(logits), *shape, dtype=torch.bool, device=device)
    highest, owner = torch.zeros(*shape, device=device), torch.full(tuple(shape), -1, dtype=torch.int32, device=device)
    for index, values in enumerate(logits):
        values = interpolate(values[None, None], tuple(shape), mode="bilinear")[0, 0]
        if index in rivals:
            owner.masked_fill_(values > highest, index)
            torch.maximum(highest, values, out=highest)
        else:
            masks[index] = values > 0
    for index in rivals:
        masks[index] = owner == index
    return masks


def encode_masks(masks: Tensor | np.ndarray) -> list[dict]:
    """Encode (N, H, W) boolean masks, ready for JSON."""
    column_major = torch.as_tensor(masks).mT.contiguous().cpu().numpy().view(np.uint8).T
    return [rle | {"counts": rle["counts"].decode()} for rle in coco_mask.encode(column_major)]
