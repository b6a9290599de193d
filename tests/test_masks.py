import numpy as np
import torch
from pycocotools import mask as coco_mask

from ait_osd.masks import encode_masks, paste_masks


def test_encoding_round_trips_through_pycocotools():
    masks = torch.rand(3, 5, 8) > 0.5
    np.testing.assert_array_equal(coco_mask.decode(encode_masks(masks)).transpose(2, 0, 1), masks)
    assert encode_masks(masks[:0]) == []


def test_only_rivals_share_out_their_overlap():
    logits = torch.tensor([[[3.0, 2, 1, -1]], [[-1, 1, 2, -2]], [[9, 9, -9, -9]], [[3, 2, 1, 4]]])
    masks = paste_masks(logits, (1, 4), rivals={0, 1, 3})
    assert masks[:, 0].int().tolist() == [[1, 1, 0, 0], [0, 0, 1, 0], [1, 1, 0, 0], [0, 0, 0, 1]]
