"""Masks in COCO's run-length encoding."""

import numpy as np
import torch
from pycocotools import mask as coco_mask
from torch import Tensor


def encode_masks(masks: Tensor | np.ndarray) -> list[dict]:
    """Encode (N, H, W) boolean masks, ready for JSON."""
    column_major = torch.as_tensor(masks).mT.contiguous().cpu().numpy().view(np.uint8).T
    return [rle | {"counts": rle["counts"].decode()} for rle in coco_mask.encode(column_major)]
