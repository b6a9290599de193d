"""Pairs, triplets and crops from VOC- and COCO-format annotations. Importing this package registers them."""

from ait_osd.datasets.crops import Crops, Triplets
from ait_osd.datasets.sources import NamedCocoDataset, NamedVOCDataset
from ait_osd.datasets.split import SplitDataset
from ait_osd.datasets.test_pairs import TestPairs
from ait_osd.datasets.train_pairs import TrainPairs
from ait_osd.datasets.transforms import AugmentCrop, LoadBoxesAndMasks, LoadQuery, LoadRGBImage, PackPairInputs

__all__ = [
    "AugmentCrop",
    "Crops",
    "LoadBoxesAndMasks",
    "LoadQuery",
    "LoadRGBImage",
    "NamedCocoDataset",
    "NamedVOCDataset",
    "PackPairInputs",
    "SplitDataset",
    "TestPairs",
    "TrainPairs",
    "Triplets",
]
