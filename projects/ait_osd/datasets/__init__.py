"""Data sets of target-query pairs, over VOC- and COCO-format annotations. Importing this package registers them."""

from ait_osd.datasets.sources import NamedCocoDataset, NamedVOCDataset
from ait_osd.datasets.test_pairs import TestPairs
from ait_osd.datasets.train_pairs import TrainPairs
from ait_osd.datasets.transforms import LoadQuery, LoadRGBImage, PackPairInputs

__all__ = [
    "LoadQuery",
    "LoadRGBImage",
    "NamedCocoDataset",
    "NamedVOCDataset",
    "PackPairInputs",
    "TestPairs",
    "TrainPairs",
]
