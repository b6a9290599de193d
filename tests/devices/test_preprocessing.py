import torch
from skimage import data

from ait_osd.io.images.tensors import read_image
from ait_osd.models.utils import stretch_boxes


def test_boxes_are_stretched_as_on_the_cpu(cuda):
    photo = read_image(data.coffee())
    boxes = torch.tensor([[170, 15, 410.9, 305], [0, 0, 600, 400], [330, 70, 345, 90], [600, -3, 610, -1]])
    difference = stretch_boxes(photo.to(cuda), boxes.to(cuda), 84).cpu().float() - stretch_boxes(photo, boxes, 84)
    assert difference.abs().mean((1, 2, 3)).max() < 0.3  # the CPU rounds between the two directions
