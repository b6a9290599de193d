"""What a matcher trains on: an encoded image, and several queries of classes that it holds or lacks."""

import random
from collections import Counter, defaultdict
from functools import lru_cache, partial
from itertools import batched, chain
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import torch
from mmdet.structures.bbox import bbox_overlaps
from mmengine.dist import barrier, get_dist_info
from PIL import Image
from torch import Tensor
from tqdm import tqdm

from ait_osd.datasets.pools import Example
from ait_osd.datasets.split import SplitDataset, labels_in, shuffled
from ait_osd.errors import InputError
from ait_osd.io.images.pil import read_pil
from ait_osd.models.propose_match.default.descriptors import MIN_OVERLAP, Descriptors
from ait_osd.models.propose_match.default.examples import example_in_scene, stacked
from ait_osd.models.propose_match.default.loss import Episode
from ait_osd.models.propose_match.parts import Crops
from ait_osd.registry import DATASETS
from ait_osd.structures.drawing import draw
from .features import TrainingFeatures

_BATCH = 16
_MOST_OBJECTS_ASKED = 80  # a crowd gets fewer queries, since the cost of each grows with the square of its objects
_LOG_SCALE_DEVIATION = 0.8
_WITHOUT_SECOND_LOOK = 0.04  # as with queries of format 1


class _Encoded(NamedTuple):
    path: str
    bare: Tensor
    start_in_scene: Tensor | None

    def in_scene(self) -> Tensor:
        start = self.start_in_scene
        return self.bare if start is None else torch.cat([start, self.bare[len(start) :]])


@DATASETS.register_module()
class Episodes(SplitDataset):
    """One item for each image. Unseen classes are never asked for. `CacheFeaturesHook` has to call `encode` first.

    Args:
        cache: The folder for the features: 1.6 MB for each image.
        min_items: A smaller data set is repeated to this length, each time with other queries, so that an epoch
            has enough steps to learn from.
        queries: For each image that is no crowd. Half are of classes that its source labels, but that it lacks.
        several: The share of queries with more than one example.
        repeated: The share of those that show one or two objects again and again, as frames of a video would.
        one_wrong: The share of those with three or more in which one is of another class.
        in_scene: The share of queries whose examples are boxes in their scenes, not bare crops.
        own_image: The share of these whose first example is in the image itself, if that has one.
        rescaled: The share of queries whose size in pixels is changed at random.
    """

    def __init__(
        self,
        cache: str,
        min_items: int = 0,
        queries: int = 12,
        several: float = 0.25,
        repeated: float = 0.3,
        one_wrong: float = 0.3,
        in_scene: float = 0.45,
        own_image: float = 0.3,
        rescaled: float = 0.25,
        **kwargs: Any,
    ) -> None:
        self._folder, self.min_items, self.queries, self.repeated = cache, min_items, queries, repeated
        self.several, self.one_wrong, self.in_scene, self.own_image = several, one_wrong, in_scene, own_image
        self.rescaled = rescaled
        super().__init__(**kwargs)

    def filter_data(self) -> list[dict]:
        self.pools = self.pool_queries(self.data_list, self.labels("seen"))
        if not any(len(pool.outside(pool[0].path)) for pool in self.pools.values()):
            raise InputError("A matcher needs a class that has usable examples in at least two images.")
        self._labelled: dict[int, set[int]] = defaultdict(set)
        self._images_with, self._companions = Counter[int](), defaultdict[int, set[int]](set)
        for image in self.data_list:
            self._labelled[image["source"]] |= labels_in(image) & self.pools.keys()
            self._images_with.update(labels_in(image))
            for label in labels_in(image):
                self._companions[label] |= labels_in(image)
        images = [image for image in self.data_list if any(self._askable(image))]
        return images * max(ceil(self.min_items / len(images)), 1)

    def encode(self, detector: Any) -> None:
        """Fill the cache, sharing the work among the processes, and read the examples."""
        self._features, (rank, processes) = TrainingFeatures(self._folder), get_dist_info()
        images = {image["img_path"]: image for image in map(self.get_data_info, range(len(self)))}
        examples = sorted({example for pool in self.pools.values() for example in pool})
        work = [
            partial(self._features.add_images, batch, detector)
            for batch in batched(images.values(), _BATCH, strict=False)
        ]
        crops = [partial(self._features.crops, batch, detector) for batch in batched(examples, _BATCH, strict=False)]
        for step in tqdm([*work, *crops][rank::processes], "Encoding", disable=None if rank == 0 else True):
            step()
        barrier()
        for step in work:  # the other processes' share, which is in the cache unless they have a folder of their own
            step()

        encoded, features_of = dict[Example, _Encoded](), lru_cache(1)(self._features.image)
        for example, bare in zip(examples, chain.from_iterable(step() for step in crops), strict=True):
            seen = _in_scene(example.box, features_of(example.path)) if example.path in images else None
            encoded[example] = _Encoded(example.path, bare, seen)
        self._examples = {label: [encoded[example] for example in pool] for label, pool in self.pools.items()}

    def objects(self, images: int = 1000, each: int = 80) -> Tensor:
        """The embeddings of the most object-like proposals, from at most that many images."""
        paths = (self.get_data_info(index)["img_path"] for index in shuffled(len(self), 0)[:images])
        return torch.cat(
            [one["embeddings"][one["objectness"].topk(each).indices] for one in map(self._features.image, paths)]
        )

    def prepare_data(self, idx: int) -> Episode:
        image = self.get_data_info(idx)
        features, labels = self._features.image(image["img_path"]), self.draw_labels(image)
        answers = {label: _answer(features["boxes"], image, label) for label in labels}
        overlap, owner, counted = map(torch.stack, zip(*map(answers.get, labels), strict=True))
        queries = [self._draw_query(label, image, features["embeddings"].shape[1]) for label in labels]
        return Episode(
            features["boxes"] / torch.tensor([image["width"], image["height"]] * 2),
            features["embeddings"],
            stacked([example for query in queries for example in query]),
            list(map(len, queries)),
            torch.tensor(labels),
            overlap,
            owner,
            counted,
            Crops(features["rows"], features["tokens"]) if "tokens" in features else None,
        )

    def preview(self, index: int) -> tuple[list[Tensor], Image.Image]:
        """One of the queries that the image is searched with, and the image with the objects of that class."""
        image = self.get_data_info(index)
        path, label = image["img_path"], random.choice(self.draw_labels(image))
        boxes = np.array([item["bbox"] for item in image["instances"] if item["bbox_label"] == label])
        target = draw(read_pil(path), boxes, None, [self.classes[label]] * len(boxes), None)
        return [random.choice(self.pools[label].outside(path)).load().crop()], target

    def draw_labels(self, image: dict) -> list[int]:
        """The classes to ask for. Among those that the image holds, rare ones are the likelier.

        Half of those that it lacks are found beside its own in other images, as look-alikes are.
        """
        held, lacked = self._askable(image)
        half = min(self.queries // 2, ceil(_MOST_OBJECTS_ASKED / max(len(image["instances"]), 1)))
        labels = random.choices(held, [self._images_with[label] ** -0.5 for label in held], k=half) if held else []
        related = sorted({*lacked} & {other for label in held for other in self._companions[label]}) or lacked
        return labels + [
            random.choice(related if random.random() < 0.5 else lacked) for _ in range(half if lacked else 0)
        ]

    def _askable(self, image: dict) -> tuple[list[int], list[int]]:
        """The classes that the image holds, and those that it lacks, of which other images have examples."""
        labelled, path = self._labelled[image["source"]], image["img_path"]
        held = [label for label in labels_in(image) & labelled if any(e.path != path for e in self.pools[label])]
        return sorted(held), sorted(labelled - labels_in(image, crowds=True))

    def _draw_query(self, label: int, image: dict, descriptor_width: int) -> list[Tensor]:
        own = [example for example in self._examples[label] if example.path == image["img_path"]]
        pool = [example for example in self._examples[label] if example.path != image["img_path"]]
        drawn = random.sample(pool, min(random.randint(2, 6), len(pool)) if random.random() < self.several else 1)
        if random.random() < self.repeated:
            drawn = random.choices(drawn[:2], k=len(drawn))
        if len(drawn) > 2 and random.random() < self.one_wrong:
            drawn[-1] = random.choice(self._examples[random.choice(list(self._labelled[image["source"]]))])
        if random.random() >= self.in_scene:
            examples = [example.bare for example in drawn]
        else:
            if own and random.random() < self.own_image:
                drawn[0] = random.choice(own)
            examples = [each.in_scene() if len(drawn) == 1 or random.random() < 0.8 else each.bare for each in drawn]
        if random.random() < self.rescaled:
            examples = _rescaled(examples, random.gauss(0, _LOG_SCALE_DEVIATION))
        if random.random() < _WITHOUT_SECOND_LOOK:
            return [example[:descriptor_width] for example in examples]
        return examples


def _rescaled(examples: list[Tensor], log_scale: float) -> list[Tensor]:
    """As if their pictures had another resolution."""
    examples = [example.clone() for example in examples]
    for example in examples:
        Descriptors.unpack(example).size.add_(log_scale)
    return examples


def _in_scene(box: Any, features: dict[str, Tensor]) -> Tensor | None:
    seen = example_in_scene(
        torch.tensor(box), features["boxes"], features["objectness"], features["embeddings"].float()
    )
    return None if seen is None else seen.half()


def _answer(proposals: Tensor, image: dict, label: int) -> tuple[Tensor, Tensor, Tensor]:
    """An `Episode`'s `overlap`, `owner` and `counted` for one class."""
    objects = [item for item in image["instances"] if item["bbox_label"] == label]
    wanted, ignored = (
        torch.tensor([[0.0] * 4, *(item["bbox"] for item in objects if bool(item["ignore_flag"]) == flag)])
        for flag in (False, True)
    )
    overlap, owner = bbox_overlaps(proposals, wanted).max(1)
    return overlap, owner, (overlap >= MIN_OVERLAP) | (bbox_overlaps(proposals, ignored, "iof").amax(1) < MIN_OVERLAP)
