"""What a matcher trains on: an encoded image, and several queries of classes that it holds or lacks."""

import random
from collections import Counter, defaultdict
from functools import partial
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import torch
from mmdet.structures.bbox import bbox_overlaps
from mmengine.dist import barrier, get_dist_info
from PIL import Image
from torch import Tensor
from tqdm import tqdm

from ait_osd.datasets.split import SplitDataset, labels_in, shuffled
from ait_osd.errors import InputError
from ait_osd.io.images.pil import read_pil
from ait_osd.models.propose_match.default.descriptors import MIN_OVERLAP, example_in_scene
from ait_osd.models.propose_match.default.loss import Episode
from ait_osd.registry import DATASETS
from ait_osd.structures.drawing import draw
from .features import TrainingFeatures


class _Encoded(NamedTuple):
    path: str
    bare: Tensor
    in_scene: Tensor


@DATASETS.register_module()
class Episodes(SplitDataset):
    """One item for each image. Unseen classes are never asked for. `CacheFeaturesHook` has to call `encode` first.

    Args:
        cache: The folder for the features: 1.1 MB for each image.
        min_items: A smaller data set is repeated to this length, each time with other queries, so that an epoch
            has enough steps to learn from.
        queries: For each image. Half are of classes that its source labels, but that it lacks.
        several: The share of queries with more than one example.
        repeated: The share of those that show one or two objects again and again, as frames of a video would.
        one_wrong: The share of those with three or more in which one is of another class.
        in_scene: The share of queries whose examples are boxes in their scenes, not bare crops.
        own_image: The share of these whose first examples are in the image itself, if it holds the class.
    """

    def __init__(
        self,
        cache: str,
        min_items: int = 0,
        queries: int = 12,
        several: float = 0.35,
        repeated: float = 0.3,
        one_wrong: float = 0.3,
        in_scene: float = 0.35,
        own_image: float = 0.5,
        **kwargs: Any,
    ) -> None:
        self._folder, self.min_items, self.queries, self.repeated = cache, min_items, queries, repeated
        self.several, self.one_wrong, self.in_scene, self.own_image = several, one_wrong, in_scene, own_image
        super().__init__(**kwargs)

    def filter_data(self) -> list[dict]:
        self.pools = self.pool_queries(self.data_list, self.labels("seen"))
        if not any(len(pool.outside(pool[0].path)) for pool in self.pools.values()):
            raise InputError("A matcher needs a class that has usable examples in at least two images.")
        self._labelled: dict[int, set[int]] = defaultdict(set)
        self._images_with = Counter[int]()
        for image in self.data_list:
            self._labelled[image["source"]] |= labels_in(image) & self.pools.keys()
            self._images_with.update(labels_in(image))
        images = [image for image in self.data_list if any(self._askable(image))]
        return images * max(ceil(self.min_items / len(images)), 1)

    def encode(self, detector: Any) -> None:
        """Fill the cache, sharing the work among the processes, and read the examples."""
        self._features = TrainingFeatures(self._folder)
        encoder, (rank, processes) = self._features.encoder(detector), get_dist_info()
        images = {image["img_path"]: image for image in map(self.get_data_info, range(len(self)))}
        work = [partial(self._features.add_image, image) for image in images.values()]
        crops = [partial(self._features.crop, example) for pool in self.pools.values() for example in pool]
        for step in tqdm([*work, *crops][rank::processes], "Encoding", disable=None if rank == 0 else True):
            step(encoder)
        barrier()
        for step in work:  # the other processes' share, which is in the cache unless they have a folder of their own
            step(encoder)

        self._examples: dict[int, list[_Encoded]] = defaultdict(list)
        for label, pool in self.pools.items():
            for example in pool:
                bare = self._features.crop(example, encoder)
                seen = _in_scene(example.box, self._features.image(example.path)) if example.path in images else None
                self._examples[label].append(_Encoded(example.path, bare, bare if seen is None else seen))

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
        return Episode(
            features["boxes"] / torch.tensor([image["width"], image["height"]] * 2),
            features["embeddings"],
            [self._draw_query(label, image, features) for label in labels],
            torch.tensor(labels),
            *map(torch.stack, zip(*map(answers.get, labels), strict=True)),
        )

    def preview(self, index: int) -> tuple[list[Tensor], Image.Image]:
        """One of the queries that the image is searched with, and the image with the objects of that class."""
        image = self.get_data_info(index)
        path, label = image["img_path"], random.choice(self.draw_labels(image))
        boxes = np.array([item["bbox"] for item in image["instances"] if item["bbox_label"] == label])
        target = draw(read_pil(path), boxes, None, [self.classes[label]] * len(boxes), None)
        return [random.choice(self.pools[label].outside(path)).load().crop()], target

    def draw_labels(self, image: dict) -> list[int]:
        """The classes to ask for. Among those that the image holds, rare ones are the likelier."""
        (held, lacked), half = self._askable(image), self.queries // 2
        labels = random.choices(held, [self._images_with[label] ** -0.5 for label in held], k=half) if held else []
        return labels + (random.choices(lacked, k=half) if lacked else [])

    def _askable(self, image: dict) -> tuple[list[int], list[int]]:
        """The classes that the image holds, and those that it lacks, of which other images have examples."""
        labelled, path = self._labelled[image["source"]], image["img_path"]
        held = [label for label in labels_in(image) & labelled if any(e.path != path for e in self.pools[label])]
        return sorted(held), sorted(labelled - labels_in(image, crowds=True))

    def _draw_query(self, label: int, image: dict, features: dict[str, Tensor]) -> Tensor:
        pool = [example for example in self._examples[label] if example.path != image["img_path"]]
        drawn = random.sample(pool, min(random.randint(2, 6), len(pool)) if random.random() < self.several else 1)
        if random.random() < self.repeated:
            drawn = random.choices(drawn[:2], k=len(drawn))
        if len(drawn) > 2 and random.random() < self.one_wrong:
            drawn[-1] = random.choice(self._examples[random.choice(list(self._labelled[image["source"]]))])
        if random.random() >= self.in_scene:
            return torch.stack([example.bare for example in drawn])

        examples = [example.in_scene if random.random() < 0.8 or len(drawn) == 1 else example.bare for example in drawn]
        own = [item["bbox"] for item in image["instances"] if item["bbox_label"] == label and not item["crowd"]]
        if random.random() < self.own_image:
            for index, box in enumerate(random.sample(own, min(random.randint(1, len(examples)), len(own)))):
                if (seen := _in_scene(box, features)) is not None:
                    examples[index] = seen
        return torch.stack(examples)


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
