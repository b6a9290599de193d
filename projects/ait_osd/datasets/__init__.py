"""Pairs, triplets and crops from VOC- and COCO-format annotations. Importing this package registers them."""

from .crops import Crops, Triplets
from .sources import NamedCocoDataset, NamedVOCDataset
from .split import SplitDataset
from .test_pairs import TestPairs
from .train_pairs import TrainPairs
from .transforms import AugmentCrop, LoadBoxesAndMasks, LoadQuery, LoadRGBImage, PackPairInputs, PasteObjects
