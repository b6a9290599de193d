"""Miniature VOC and COCO trees: objects cut from scikit-image's photos, pasted on its textures."""

import json
import random
from functools import cache

from mmdet.datasets import CocoDataset
from PIL import Image
from skimage import data

# By COCO name: the photo, the object's box in it, and its VOC name.
THINGS = {
    "person": (data.astronaut, (150, 20, 310, 210), "person"),
    "cup": (data.coffee, (160, 10, 420, 310), "bottle"),
    "cat": (data.chelsea, (100, 20, 400, 290), "cat"),
    "motorcycle": (lambda: data.stereo_motorcycle()[0], (100, 80, 700, 460), "motorbike"),
}
LAYOUTS = [("person", "cup"), ("cup", "person"), ("cat", "person"), ("cup", "motorcycle"), ("motorcycle", "cat")]
WIDTH, HEIGHT = 192, 128


@cache
def thing(name):
    photo, box, _ = THINGS[name]
    return Image.fromarray(photo()).crop(box)


def scene(names, seed):
    """A picture with one object in each half, and their boxes."""
    rng = random.Random(seed)
    picture = (
        Image.fromarray(rng.choice([data.grass, data.gravel, data.brick])()).resize((WIDTH, HEIGHT)).convert("RGB")
    )
    boxes = []
    for half, name in enumerate(names):
        width, height = rng.randint(56, 80), rng.randint(56, 80)
        x, y = half * WIDTH // 2 + rng.randint(1, WIDTH // 2 - width), rng.randint(1, HEIGHT - height)
        picture.paste(thing(name).resize((width, height)), (x, y))
        boxes.append((x, y, x + width, y + height))
    return picture, boxes


def voc_xml(objects, size=(WIDTH, HEIGHT)):
    """`objects` holds (name, box) or (name, box, difficult). VOC counts pixels from 1."""
    text = f"<annotation><size><width>{size[0]}</width><height>{size[1]}</height></size>"
    for name, box, *difficult in objects:
        corners = "".join(f"<{k}>{v + 1}</{k}>" for k, v in zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True))
        text += f"<object><name>{name}</name><difficult>{sum(difficult)}</difficult><bndbox>{corners}</bndbox></object>"
    return text + "</annotation>"


def write_voc(root, listing, layouts, seed=0):
    """Add a list of scenes to the VOC tree at `root`, and return its source config."""
    for folder in ("JPEGImages", "Annotations", "ImageSets/Main"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    ids = [f"{listing}{index}" for index in range(len(layouts))]
    for index, (image_id, names) in enumerate(zip(ids, layouts, strict=True)):
        picture, boxes = scene(names, seed + index)
        picture.save(root / f"JPEGImages/{image_id}.jpg", quality=95)
        objects = [(THINGS[name][2], box) for name, box in zip(names, boxes, strict=True)]
        (root / f"Annotations/{image_id}.xml").write_text(voc_xml(objects))
    (root / f"ImageSets/Main/{listing}.txt").write_text("\n".join(ids))
    paths = dict(data_root=str(root), ann_file=f"ImageSets/Main/{listing}.txt", data_prefix=dict(sub_data_root=""))
    return dict(type="NamedVOCDataset", **paths)


def write_coco(root, split, layouts, seed=0):
    """Add a split to the COCO tree at `root`, and return its source config. Each mask is half of its box."""
    for folder in (split, "annotations"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    ids = {name: 2 * label + 1 for label, name in enumerate(CocoDataset.METAINFO["classes"])}
    images, annotations = [], []
    for index, names in enumerate(layouts):
        picture, boxes = scene(names, seed + index)
        picture.save(root / split / f"{index}.jpg", quality=95)
        images.append(dict(id=139 + index, file_name=f"{index}.jpg", width=WIDTH, height=HEIGHT))
        for name, (x0, y0, x1, y1) in zip(names, boxes, strict=True):
            shape = dict(bbox=[x0, y0, x1 - x0, y1 - y0], segmentation=[[x0, y0, x1, y0, x0, y1]], iscrowd=0)
            where = dict(id=2**33 + len(annotations), image_id=139 + index, category_id=ids[name])
            annotations.append(dict(**where, **shape, area=(x1 - x0) * (y1 - y0) / 2))
    categories = [dict(id=number, name=name) for name, number in ids.items()]
    file = root / f"annotations/instances_{split}.json"
    file.write_text(json.dumps(dict(info={}, images=images, annotations=annotations, categories=categories)))
    return dict(type="NamedCocoDataset", data_root=str(root), ann_file=str(file), data_prefix=dict(img=split))
