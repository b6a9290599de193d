"""A detector whose right answers are known to the pixel, and which costs nothing: it finds patches of one colour.

Like a real one, it sees the image scaled down, misses what is tiny there, and has a limited number of proposals.
"""

import os
import signal
from pathlib import Path

import numpy as np
import torch
from mmengine.model import BaseModel
from mmengine.structures import InstanceData
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage import data
from torch.nn.functional import interpolate

from ait_osd.models import OneShotDetector
from ait_osd.registry import MODELS

CONFIG = str(Path(__file__).with_name("blobs_config.py"))
RED, BLUE = (255, 0, 0), (0, 0, 255)


@MODELS.register_module(force=True)
class Blobs(BaseModel, OneShotDetector):
    input_size, capacity, proposals = 200, 20, 30
    images_read = 0

    def init_pretrained(self):
        pass

    def forward(self):
        raise NotImplementedError

    def encode_query(self, patches):
        return [patch.crop().flatten(1).float().median(1).values for patch in patches]

    def encode_target(self, images):
        self.images_read += len(images)
        with Path(os.environ.get("BLOBS_LOG", os.devnull)).open("a") as log:
            print(os.environ.get("RANK", 0), file=log)
        name, _, count = os.environ.get("BLOBS_SIGNAL", "").partition(":")
        if name and self.images_read == int(count):
            os.kill(os.getpid(), getattr(signal, name))
        size = self.input_size
        return [(interpolate(image[None], (size, size), mode="nearest-exact")[0], image.shape[1:]) for image in images]

    def match(self, target, queries):
        pixels, (height, width) = target
        results = []
        for query in queries:
            regions, _ = ndimage.label(((pixels - query.positives[0][:, None, None]).abs().amax(0) < 70).numpy())
            spans = enumerate(ndimage.find_objects(regions), 1)
            rows = [[x.start, y.start, x.stop, y.stop, n] for n, (y, x) in spans if min(regions[y, x].shape) >= 4]
            rows = torch.tensor(rows[: self.proposals]).view(-1, 5)
            boxes = rows[:, :4] * torch.tensor([width, height] * 2) / self.input_size
            scores = torch.full((len(rows),), 0.9)
            masks = torch.from_numpy(regions) == rows[:, 4, None, None]
            results.append(InstanceData(bboxes=boxes, scores=scores, accepted=scores > 0, small_masks=masks))
        return results

    def check_can_segment(self):
        pass

    def segment(self, target, instances):
        return interpolate(instances.small_masks[None].float(), tuple(target[1]), mode="nearest-exact")[0] > 0


def painted(size, boxes, colours=None):
    """A grey photo with an ellipse in each box."""
    picture = Image.fromarray(data.camera()).resize(size).convert("RGB")
    for (x0, y0, x1, y1), colour in zip(boxes, colours or [RED] * len(boxes), strict=True):
        ImageDraw.Draw(picture).ellipse((x0, y0, x1 - 1, y1 - 1), fill=colour)
    return picture


def swatch(colour):
    return Image.new("RGB", (8, 8), colour)


def assert_same_boxes(found, expected, tolerance):
    """Each expected box is found exactly once, and nothing else is."""
    assert len(found) == len(expected)
    errors = np.abs(np.array(found, float).reshape(-1, 1, 4) - np.array(expected).reshape(1, -1, 4)).max(2)
    assert ((errors <= tolerance).sum(0) == 1).all(), errors.min(0)
