"""Test pairs: the published seeded protocol, and the all-images and wrong-query controls."""

import json
import logging
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from mmengine.logging import print_log
from torch import Tensor

from ait_osd.errors import InputError
from ait_osd.registry import DATASETS
from .pools import Example
from .split import GROUPS, SplitDataset, labels_in, shuffled
from .transforms import read_annotated_image


class Pair(NamedTuple):
    """Search an image with `example` and any `further` ones, and score what is found as the class `label`.

    - "published": the class is in the image, and the example may be too.
    - "all_images": the class may be absent, and the example is from another image.
    - "wrong_query": the class is in the image, but the example is of one that is not.
    - "5_examples" and the like: as "all_images", with further examples. In "5_examples_1_wrong", one is wrong.
    - "published_5_examples" and the like: the same for "published".
    """

    protocol: str
    run: int
    label: int
    example: Example
    further: tuple[Example, ...] = ()


@dataclass
class TestImage:
    """One item of `TestPairs`: a target's pixels, its annotations and the pairs that it is part of."""

    pixels: Tensor | None  # None where saved results are scored
    info: dict
    pairs: list[Pair]


@DATASETS.register_module()
class TestPairs(SplitDataset):
    """One item for each target image. Its pairs depend on the annotations and these arguments alone.

    Args:
        runs: The number of queries for each image and class. AP is computed for each run, then averaged.
        seed_by: What seeds an image's queries: its "id" (COCO), or its "position" among the images that hold a
            class of the same group (VOC).
        groups: Which of "seen" and "unseen" to evaluate.
        absent_classes: Adds the "all_images" protocol, with "all" of an image's absent classes or a seeded sample
            of this many.
        wrong_query: Adds the "wrong_query" protocol.
        other_images: Take the published protocol's examples from other images too.
        several: Repeats "published" and "all_images" for each (number of examples, how many of them are wrong).
    """

    def __init__(
        self,
        runs: int = 5,
        seed_by: Literal["id", "position"] = "position",
        groups: Sequence[str] = GROUPS,
        absent_classes: int | Literal["all"] = 0,
        wrong_query: bool = False,
        other_images: bool = False,
        several: Sequence[tuple[int, int]] = (),
        **kwargs: Any,
    ) -> None:
        if runs < 1 or seed_by not in ("id", "position") or not {*groups} <= {*GROUPS}:
            raise InputError('TestPairs needs runs >= 1, seed_by "id" or "position", and groups "seen" or "unseen".')
        if not all(
            isinstance(entry, list | tuple) and len(entry) == 2 and entry[0] > entry[1] >= 0 for entry in several
        ):
            raise InputError(f"`several` is a list of (examples, how many are wrong), such as [(3, 0)], not {several}.")
        if kwargs.get("pipeline"):
            message = "TestPairs does not use its pipeline: the model resizes each image, to its test_cfg.scale."
            print_log(message, "current", logging.WARNING)
        self.runs, self.seed_by, self.groups = runs, seed_by, groups
        self.absent_classes, self.wrong_query = absent_classes, wrong_query
        self.other_images, self.several = other_images, several
        super().__init__(test_mode=True, **kwargs)

    def filter_data(self) -> list[dict]:
        self._metainfo.update(runs=self.runs, absent_classes=self.absent_classes)
        groups = [self.labels(group) for group in self.groups]
        self.pools = self.pool_queries(self.data_list, set().union(*groups))
        if len(self.pools) < 2 and any(wrong for _, wrong in self.several):
            raise InputError("A wrong example in `several` has to be of another class, and only one is evaluated.")
        for image in self.data_list:
            image["seeds"] = {}
        for labels in groups:
            holders = (image for image in self.data_list if labels_in(image) & labels)
            for position, image in enumerate(holders):
                seed = image["img_id"] if self.seed_by == "id" else position
                image["seeds"] |= dict.fromkeys(sorted(labels_in(image) & labels & self.pools.keys()), seed)
        return [image for image in self.data_list if image["seeds"] or self.absent_classes]

    def prepare_data(self, idx: int) -> TestImage:
        info = self.get_data_info(idx)
        return TestImage(read_annotated_image(info), info, list(self.pairs(info)))

    def pairs(self, image: dict) -> Iterator[Pair]:
        """All pairs of one image, given its annotations."""
        for pair in self._single_pairs(image):
            yield pair
            if pair.protocol != "wrong_query" and self.several:
                yield from self._with_further_examples(pair, image)

    def _with_further_examples(self, pair: Pair, image: dict) -> Iterator[Pair]:
        rng = random.Random(f"further {image['img_id']} {pair.label} {pair.run}")
        pool = self.pools[pair.label].sample(4 * max(count for count, _ in self.several), str(rng.random()))
        right = [example for example in pool if example != pair.example and example.path != image["img_path"]]
        others = [label for label in self.pools if label != pair.label]
        for count, wrong in self.several:
            further = *right[: count - wrong - 1], *(rng.choice(self.pools[rng.choice(others)]) for _ in range(wrong))
            name = f"{count}_examples_{wrong}_wrong" if wrong else f"{count}_examples"
            yield pair._replace(protocol=f"published_{name}" if pair.protocol == "published" else name, further=further)

    def _single_pairs(self, image: dict) -> Iterator[Pair]:
        rng = random.Random(f"absent {image['img_id']}")
        absent = sorted(self.pools.keys() - labels_in(image, crowds=True))
        rng.shuffle(absent)
        # The two extra protocols share these examples, and an image is searched once for each distinct example.
        absent_examples = {
            label: rng.choices(self.pools[label], k=self.runs) for label in absent[: self._absent_needed]
        }

        for label, seed in image["seeds"].items():
            pool = self.pools[label]
            order = shuffled(len(pool), seed)
            for run in range(self.runs):
                start = run % len(order)
                onwards = (pool[order[(start + step) % len(order)]] for step in range(len(order)))
                other = next((example for example in onwards if example.path != image["img_path"]), None)
                if published := other if self.other_images else pool[order[start]]:
                    yield Pair("published", run, label, published)
                if other and self.absent_classes:
                    yield Pair("all_images", run, label, other)
                if self.wrong_query and absent_examples:
                    yield Pair("wrong_query", run, label, absent_examples[absent[0]][run])
        if self.absent_classes:
            for label, examples in absent_examples.items():
                yield from (Pair("all_images", run, label, example) for run, example in enumerate(examples))

    def save(self, path: str | Path) -> None:
        """Write every pair as a line of JSON."""
        with Path(path).open("w", encoding="utf-8") as file:
            for image in map(self.get_data_info, range(len(self))):
                for protocol, run, label, example, further in self.pairs(image):
                    pair = {"protocol": protocol, "run": run, "class": self.classes[label], "target": image["img_path"]}
                    pair |= {"query": example.path, "box": example.box} | ({"further": further} if further else {})
                    print(json.dumps(pair), file=file)

    @property
    def _absent_needed(self) -> int | None:
        return None if self.absent_classes == "all" else max(self.absent_classes, 1)
