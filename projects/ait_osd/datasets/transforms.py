"""The pipeline steps that differ from MMDetection's: RGB loading, and those that handle queries and crops."""

import random
from collections.abc import Sequence

import numpy as np
from mmcv.transforms import BaseTransform
from mmdet.datasets.transforms import LoadAnnotations, PackDetInputs
from mmdet.structures.bbox import HorizontalBoxes, bbox_overlaps
from torch import Tensor
from torchvision.transforms import v2

from ait_osd.errors import InputError
from ait_osd.io.images.tensors import read_image
from ait_osd.registry import TRANSFORMS


def check_annotated_size(info: dict, size: Sequence[int]) -> None:
    """Raise unless an image's annotations describe a picture of this (width, height)."""
    if tuple(size) != (info["width"], info["height"]):
        raise InputError(
            f"{info['img_path']} is {size[0]}x{size[1]} with its EXIF orientation applied, but is "
            f"annotated as {info['width']}x{info['height']}. Its boxes would be misplaced: correct the annotation."
        )


def read_annotated_image(info: dict) -> Tensor:
    image = read_image(info["img_path"])
    check_annotated_size(info, image.shape[:0:-1])
    return image


@TRANSFORMS.register_module()
class LoadRGBImage(BaseTransform):
    """`LoadImageFromFile` through the project's image reader. The channel order is RGB, not BGR."""

    def transform(self, results: dict) -> dict:
        image = read_annotated_image(results).permute(1, 2, 0).numpy()
        return results | {"img": image, "img_shape": image.shape[:2], "ori_shape": image.shape[:2]}


@TRANSFORMS.register_module()
class LoadBoxesAndMasks(LoadAnnotations):
    """Names the image in which a mask is missing. As in MMDetection, an object with no valid polygon is ignored."""

    def __init__(self) -> None:
        super().__init__(with_mask=True)

    def transform(self, results: dict) -> dict:
        if not all("mask" in instance for instance in results["instances"]):
            raise InputError(f"An object in {results['img_path']} has no mask. Training a mask head needs them all.")
        return super().transform(results)


@TRANSFORMS.register_module()
class LoadQuery(BaseTransform):
    """Cuts `query_example` from its image, and mirrors it independently of the target."""

    def __init__(self, flip_prob: float = 0.5) -> None:
        self.flip_prob = flip_prob

    def transform(self, results: dict) -> dict:
        crop = results["query_example"].load().crop()
        return results | {"query": crop.flip(-1) if random.random() < self.flip_prob else crop.clone()}


@TRANSFORMS.register_module()
class PasteObjects(BaseTransform):
    """Pastes up to `count` crops from the query pools into a pair's target, as further objects.

    Their longer side is a share in `sizes` of the image's shorter one. One is left out if it would hide more than
    `max_hidden` of an object.
    """

    def __init__(self, count: int = 2, sizes: tuple[float, float] = (0.25, 0.6), max_hidden: float = 0.3) -> None:
        self.count, self.sizes, self.max_hidden = count, sizes, max_hidden

    def transform(self, results: dict) -> dict:
        image, pools = results["img"].copy(), results["pools"]
        for label in random.choices(list(pools), k=random.randint(0, self.count)):
            example = random.choice(pools[label])
            own = np.subtract(example.box[2:], example.box[:2])
            width, height = np.ceil(own / own.max() * random.uniform(*self.sizes) * min(image.shape[:2])).astype(int)
            x, y = random.randint(0, image.shape[1] - width), random.randint(0, image.shape[0] - height)
            box = HorizontalBoxes([[x, y, x + width, y + height]], dtype=results["gt_bboxes"].tensor.dtype)
            if (bbox_overlaps(results["gt_bboxes"].tensor, box.tensor, mode="iof") > self.max_hidden).any():
                continue
            crop = v2.functional.resize(example.load().crop(), [int(height), int(width)])
            image[y : y + height, x : x + width] = crop.permute(1, 2, 0).numpy()
            results["gt_bboxes"] = HorizontalBoxes.cat([results["gt_bboxes"], box])
            results["gt_bboxes_labels"] = np.append(results["gt_bboxes_labels"], label)
            results["gt_ignore_flags"] = np.append(results["gt_ignore_flags"], False)
        return results | {"img": image}


@TRANSFORMS.register_module()
class AugmentCrop(BaseTransform):
    """The Siamese network's augmentations of `crop`: a rotation by up to `degrees`, and both flips."""

    def __init__(self, degrees: float = 15, horizontal_flip: float = 0.5, vertical_flip: float = 0.5) -> None:
        rotation = v2.RandomRotation(degrees, v2.InterpolationMode.BILINEAR)
        flips = v2.RandomHorizontalFlip(horizontal_flip), v2.RandomVerticalFlip(vertical_flip)
        self.augment = v2.Compose([*([rotation] if degrees else []), *flips])

    def transform(self, results: dict) -> dict:
        return results | {"crop": self.augment(results["crop"])}


@TRANSFORMS.register_module()
class PackPairInputs(PackDetInputs):
    """Adds `query` and `query_label` to the data sample. Gives None if augmentation removed all of that class."""

    def transform(self, results: dict) -> dict | None:
        packed, label = super().transform(results), results["query_label"]
        annotated = any(item["bbox_label"] == label and not item["ignore_flag"] for item in results["instances"])
        if annotated and label not in packed["data_samples"].gt_instances.labels:
            return None
        packed["data_samples"].set_data({"query": results["query"], "query_label": label})
        return packed
