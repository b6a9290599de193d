"""Training items as pictures: the queries on the left, and the target with what is to be found in it."""

import random
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from mmengine import Config, init_default_scope
from mmengine.runner import set_random_seed
from PIL import Image
from torch import Tensor

from ait_osd.datasets import TrainPairs, Triplets
from ait_osd.errors import InputError
from ait_osd.io.images.tensors import read_image, to_pil
from ait_osd.models.propose_match.default.training.episodes import Episodes
from ait_osd.models.utils.preprocessing import fit_square
from ait_osd.registry import DATASETS
from ait_osd.structures.drawing import draw

_SIDE = 160


def draw_training_items(config: Config, count: int) -> Iterator[Image.Image]:
    """The first `count` items of a seeded shuffle of the config's training set."""
    if not config.get("train_dataloader"):
        raise InputError(f"{config.filename} has nothing to train.")
    init_default_scope(config.get("default_scope", "mmdet"))
    set_random_seed(0)
    dataset = DATASETS.build(config.train_dataloader.dataset)
    drawers: dict[type, Any] = {TrainPairs: _pair, Episodes: _episode, Triplets: _triplet}
    if not (drawer := next((drawer for kind, drawer in drawers.items() if isinstance(dataset, kind)), None)):
        raise InputError(f"{config.filename} trains on whole images, not on pairs.")
    for index in random.sample(range(len(dataset)), min(max(count, 0), len(dataset))):
        yield drawer(dataset, index)


def _pair(dataset: TrainPairs, index: int) -> Image.Image:
    """Objects of other classes, which the pair teaches to reject, are marked as such."""
    item = dataset[index]
    sample, truth = item["data_samples"], item["data_samples"].gt_instances
    names = [
        "not " * (label != sample.query_label) + dataset.classes[sample.query_label] for label in truth.labels.tolist()
    ]
    boxes = getattr(truth.bboxes, "tensor", truth.bboxes).numpy()
    return _beside([sample.query], draw(to_pil(item["inputs"]), boxes, None, names, None))


def _episode(dataset: Episodes, index: int) -> Image.Image:
    """One of the queries that the image is searched with."""
    image = dataset.get_data_info(index)
    label = random.choice(dataset.draw_labels(image))
    boxes = np.array([item["bbox"] for item in image["instances"] if item["bbox_label"] == label])
    target = draw(to_pil(read_image(image["img_path"])), boxes, None, [dataset.classes[label]] * len(boxes), None)
    return _beside([random.choice(dataset.pools[label].outside(image["img_path"])).load().crop()], target)


def _triplet(dataset: Triplets, index: int) -> Image.Image:
    """From the top: the anchor, the positive and the negative."""
    return _beside(dataset[index]["crops"], Image.new("RGB", (0, 0)))


def _beside(crops: Sequence[Tensor], target: Image.Image) -> Image.Image:
    sheet = Image.new("RGB", (_SIDE + target.width, max(_SIDE * len(crops), target.height)))
    for row, crop in enumerate(crops):
        sheet.paste(to_pil(fit_square(crop, _SIDE)), (0, row * _SIDE))
    sheet.paste(target, (_SIDE, 0))
    return sheet
