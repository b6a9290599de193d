import numpy as np
import torch
from pycocotools import mask as coco_mask

from ait_osd.structures.masks import CroppedMask, encode_masks, paste_masks


def test_encoding_round_trips_through_pycocotools():
    masks = torch.rand(3, 5, 8) > 0.5
    np.testing.assert_array_equal(coco_mask.decode(encode_masks(masks)).transpose(2, 0, 1), masks)
    assert encode_masks(masks[:0]) == []


def test_only_rivals_share_out_their_overlap():
    logits = torch.tensor([[[3.0, 2, 1, -1]], [[-1, 1, 2, -2]], [[9, 9, -9, -9]], [[3, 2, 1, 4]]])
    masks = paste_masks(logits, (1, 4), exclusive={0, 1, 3})
    assert masks[:, 0].int().tolist() == [[1, 1, 0, 0], [0, 0, 1, 0], [1, 1, 0, 0], [0, 0, 0, 1]]


def test_without_logits_the_masks_are_still_on_their_device():
    masks = paste_masks(torch.empty(0, 4, 4, device="meta"), (5, 8))
    assert (masks.shape, masks.device.type) == ((0, 5, 8), "meta")


def test_a_mask_within_a_box():
    mask, canvas = CroppedMask(2, 1, np.ones((3, 4), bool)), np.zeros((5, 8), bool)
    mask.within(np.array([0, 2.5, 3.2, 9])).paste_into(canvas)
    assert np.argwhere(canvas).tolist() == [[2, 2], [2, 3], [3, 2], [3, 3]]
    assert not any(mask.within(np.array(box)).pixels.any() for box in ([0, 0, 1, 1], [7, 4, 8, 5]))
