"""What the benchmark runs on, written into the working directory: scikit-image's photos, with made-up annotations."""

import json
import random
from collections.abc import Sequence
from pathlib import Path

import torch
from mmdet.datasets import CocoDataset
from mmengine import init_default_scope
from PIL import Image
from skimage import data

from ait_osd.models.checkpoint import FORMAT_VERSION, plain
from ait_osd.registry import MODELS, load_config

SIZE = 800, 600
_CLASSES = CocoDataset.METAINFO["classes"]
_OBJECTS = 7  # in an image, about as in COCO
_SHARES = [25, *[1] * (len(_CLASSES) - 1)]  # as in COCO, one class has far more objects than any other


def write_photos(count: int) -> None:
    """small.jpg, its near copy twin.jpg, large.jpg of 12 megapixels, query.jpg, and `count` photos in data/coco."""
    originals = data.coffee(), data.astronaut(), data.chelsea(), data.rocket(), data.stereo_motorcycle()[0]
    photos = [Image.fromarray(pixels).resize(SIZE) for pixels in originals]
    photos[0].save("small.jpg", quality=90)
    photos[0].save("twin.jpg", quality=89)
    photos[0].crop((220, 20, 560, 460)).save("query.jpg", quality=90)
    photos[-1].resize((4000, 3000)).save("large.jpg", quality=90)

    Path("data/coco/annotations").mkdir(parents=True)
    for split in ("train2017", "val2017"):
        Path("data/coco", split).mkdir()
        for index in range(count):
            photos[index % len(photos)].save(f"data/coco/{split}/{index}.jpg", quality=90)
        files = [f"{index}.jpg" for index in range(count)]
        _write_annotations(Path(f"data/coco/annotations/instances_{split}.json"), files, shares=[1, 1, 1] + [0] * 77)


def write_annotations_only(images: int) -> None:
    """IMAGES.json, whose pictures in the folder IMAGES are all links to small.jpg."""
    (folder := Path(str(images))).mkdir()
    files = [f"{index}.jpg" for index in range(images)]
    for file in files:
        (folder / file).symlink_to(Path("small.jpg").absolute())
    _write_annotations(folder.with_suffix(".json"), files, _SHARES)


def write_untrained(name: str) -> None:
    """NAME.pth: the shipped config NAME with its pretrained backbone, and random weights in the other layers."""
    init_default_scope("mmdet")
    config = load_config(f"ait_osd::{name}.py")
    config.model.test_cfg.threshold = 0.99  # random scores would else make every image seem crowded
    model = MODELS.build(config.model)
    model.init_weights()
    content = {"format_version": FORMAT_VERSION, "config": config.to_dict(), "state_dict": model.state_dict()}
    torch.save(plain(content | {"meta": {}}), f"{name}.pth")


def _write_annotations(path: Path, files: Sequence[str], shares: Sequence[int]) -> None:
    rng, annotations = random.Random(0), list[dict]()
    for image in range(len(files)):
        labels = rng.choices(range(len(_CLASSES)), shares, k=3)
        for label in rng.choices(labels, k=_OBJECTS):
            x, y, width, height = rng.randrange(400), rng.randrange(300), rng.randint(20, 400), rng.randint(20, 300)
            shape = {"bbox": [x, y, width, height], "segmentation": [[x, y, x + width, y, x, y + height]]}
            where = {"id": len(annotations) + 1, "image_id": image, "category_id": label}
            annotations.append(where | shape | {"area": width * height / 2, "iscrowd": 0})
    images = [{"id": i, "file_name": file, "width": SIZE[0], "height": SIZE[1]} for i, file in enumerate(files)]
    categories = [{"id": label, "name": name} for label, name in enumerate(_CLASSES)]
    path.write_text(json.dumps({"info": {}, "images": images, "annotations": annotations, "categories": categories}))
