"""Training items as pictures: the queries on the left, and the target with what is to be found in it."""

import random
from collections.abc import Iterator

from mmengine import Config, init_default_scope
from mmengine.runner import set_random_seed
from PIL import Image

from ait_osd.errors import InputError
from ait_osd.io.images.tensors import to_pil
from ait_osd.models.utils import fit_square
from ait_osd.registry import DATASETS

_SIDE = 160


def draw_training_items(config: Config, count: int) -> Iterator[Image.Image]:
    """The first `count` items of a seeded shuffle of the config's training set, by its `preview` method."""
    if not config.get("train_dataloader"):
        raise InputError(f"{config.filename} has nothing to train.")
    init_default_scope(config.get("default_scope", "mmdet"))
    set_random_seed(0)
    dataset = DATASETS.build(config.train_dataloader.dataset)
    if not hasattr(dataset, "preview"):
        raise InputError(f"{config.filename} trains on whole images, not on pairs.")
    for index in random.sample(range(len(dataset)), min(max(count, 0), len(dataset))):
        crops, target = dataset.preview(index)
        sheet = Image.new("RGB", (_SIDE + target.width, max(_SIDE * len(crops), target.height)))
        for row, crop in enumerate(crops):
            sheet.paste(to_pil(fit_square(crop, _SIDE)), (0, row * _SIDE))
        sheet.paste(target, (_SIDE, 0))
        yield sheet
