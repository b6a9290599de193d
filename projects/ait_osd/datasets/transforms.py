"""The pipeline steps that differ from MMDetection's: RGB loading, and those that handle queries and crops."""

import random

from mmcv.transforms import BaseTransform
from mmdet.datasets.transforms import PackDetInputs
from torch import Tensor
from torchvision.transforms import v2

from ait_osd.errors import InputError
from ait_osd.images import read_image
from ait_osd.registry import TRANSFORMS


def read_annotated_image(info: dict) -> Tensor:
    """Read an image, and check that its annotations describe a picture of that size."""
    image = read_image(info["img_path"])
    if image.shape[1:] != (info["height"], info["width"]):
        raise InputError(
            f"{info['img_path']} is {image.shape[2]}x{image.shape[1]} with its EXIF orientation applied, but is "
            f"annotated as {info['width']}x{info['height']}. Its boxes would be misplaced: mend the annotation."
        )
    return image


@TRANSFORMS.register_module()
class LoadRGBImage(BaseTransform):
    """`LoadImageFromFile` through the project's image reader. The channel order is RGB, not BGR."""

    def transform(self, results: dict) -> dict:
        image = read_annotated_image(results).permute(1, 2, 0).numpy()
        return results | {"img": image, "img_shape": image.shape[:2], "ori_shape": image.shape[:2]}


@TRANSFORMS.register_module()
class LoadQuery(BaseTransform):
    """Cuts `query_example` from its image, and mirrors it independently of the target."""

    def __init__(self, flip_prob: float = 0.5) -> None:
        self.flip_prob = flip_prob

    def transform(self, results: dict) -> dict:
        crop = results["query_example"].load().crop()
        return results | {"query": crop.flip(-1) if random.random() < self.flip_prob else crop.clone()}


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
    """Adds `query` and `query_label` to the data sample."""

    def transform(self, results: dict) -> dict:
        packed = super().transform(results)
        packed["data_samples"].set_data({"query": results["query"], "query_label": results["query_label"]})
        return packed
