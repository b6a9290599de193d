"""The base of the pair data sets: annotated images, their classes split by name into seen and unseen."""

import logging
import random
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from mmengine.dataset import BaseDataset
from mmengine.logging import print_log

from ait_osd.errors import InputError, check_class_names
from ait_osd.io.images.pil import image_size
from ait_osd.registry import DATASETS
from .pools import Pool, build_pools
from .sources import NamedCocoDataset, NamedVOCDataset
from .transforms import check_annotated_size

GROUPS = ("seen", "unseen")


@DATASETS.register_module()
class SplitDataset(BaseDataset):
    """Joins one or more annotated data sets by class name.

    Args:
        source: The config of a `NamedCocoDataset` or `NamedVOCDataset`, or a list of them.
        split: Class names under `seen`, `unseen` or both. A list that is left out holds all the other classes;
            with no split, every class is seen.
        query_pool: Arguments of `build_pools`.
        part: The span of the images to use, in a fixed shuffled order: (0, 0.9) and (0.9, 1) set a tenth aside.

    A source may have a `part` of its own, `image_ids`: a text file with the id of each image to use, and `rename`: a
    dict from its own class names to those of the other sources.
    """

    def __init__(
        self,
        source: dict | list[dict],
        split: dict | None = None,
        query_pool: dict | None = None,
        part: tuple[float, float] = (0, 1),
        **kwargs: Any,
    ) -> None:
        self._sources = source if isinstance(source, list | tuple) else [source]
        self._split, self._query_pool, self._part = split or {}, query_pool or {}, part
        super().__init__(**kwargs)

    @property
    def classes(self) -> Sequence[str]:
        return self._metainfo["classes"]

    def labels(self, group: str) -> set[int]:
        """The labels of the "seen" or the "unseen" classes."""
        return {self.classes.index(name) for name in self._metainfo[group]}

    def load_data_list(self) -> list[dict]:
        labels: dict[str, int] = {}
        images = []
        for number, config in enumerate(self._sources):
            config = dict(config, serialize_data=False)
            part, listing = config.pop("part", (0, 1)), config.pop("image_ids", None)
            rename = config.pop("rename", {})
            source = DATASETS.build(config)
            if not isinstance(source, NamedCocoDataset | NamedVOCDataset):
                raise InputError(f"A source must be a NamedCocoDataset or a NamedVOCDataset, not {config['type']}.")
            if not source.data_list:
                raise InputError(f"{source.ann_file} lists no images.")
            check_class_names(rename, source.metainfo["classes"], source.ann_file)
            joint = [labels.setdefault(rename.get(name, name), len(labels)) for name in source.metainfo["classes"]]
            for image in source.data_list:
                image["source"] = number
                for instance in image["instances"]:
                    instance["bbox_label"] = joint[instance["bbox_label"]]
            images += _part_of(_listed(source.data_list, listing) if listing else source.data_list, part)
        _check_files(images)
        self._metainfo.update(classes=tuple(labels), **resolve_split(list(labels), **self._split))
        return _part_of(images, self._part)

    def pool_queries(self, images: Sequence[dict], labels: Collection[int]) -> dict[int, Pool]:
        """Pool the examples of `labels` in `images`, and list the classes that have none."""
        pools = build_pools(images, self.classes, **self._query_pool)
        pools = {label: pool for label, pool in pools.items() if label in labels}
        if not pools:
            raise InputError("No class has a usable query. Check the split, the annotations and query_pool.")
        if left_out := [self.classes[label] for label in sorted(labels) if label not in pools]:
            print_log(f"Left out, for want of a usable query: {', '.join(left_out)}", "current", logging.WARNING)
        return pools


def _check_files(images: Sequence[dict]) -> None:
    """Before any training, since an image also serves as a query long before it is a target."""
    if missing := [image["img_path"] for image in images if not Path(image["img_path"]).is_file()]:
        raise InputError(f"{len(missing)} annotated images do not exist, the first being {missing[0]}.")
    for image in images:
        check_annotated_size(image, image_size(image["img_path"]))


def _listed(images: Sequence[dict], listing: str) -> list[dict]:
    """In the list's order, so that the pairs do not depend on that of the annotation file."""
    by_id = {str(image["img_id"]): image for image in images}
    try:
        return [by_id[key] for key in Path(listing).read_text(encoding="utf-8-sig").split()]
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read the image list {listing}: {error}") from error
    except KeyError as error:
        raise InputError(f"{listing} lists the image {error}, which the annotations lack.") from error


def _part_of(images: Sequence[dict], span: Sequence[float]) -> list[dict]:
    start, stop = (round(edge * len(images)) for edge in span)
    return [images[index] for index in sorted(shuffled(len(images), 0)[start:stop])]


def resolve_split(
    classes: Sequence[str], seen: Sequence[str] | None = None, unseen: Sequence[str] | None = None
) -> dict[str, tuple[str, ...]]:
    """Complete a split, and check its names."""
    check_class_names([*(seen or ()), *(unseen or ())], classes, "The data set")
    if seen is None:
        seen = [name for name in classes if name not in (unseen or ())]
    if unseen is None:
        unseen = [name for name in classes if name not in seen]
    if both := sorted({*seen} & {*unseen}):
        raise InputError(f"The split has {', '.join(both)} as both seen and unseen.")
    return {"seen": tuple(seen), "unseen": tuple(unseen)}


def shuffled(count: int, seed: int) -> list[int]:
    """The numbers below `count` in the order that Python's `random.shuffle` gives them after `random.seed(seed)`."""
    order = list(range(count))
    random.Random(seed).shuffle(order)
    return order


def labels_in(image: dict, crowds: bool = False) -> set[int]:
    """The labels of an image's objects."""
    return {instance["bbox_label"] for instance in image["instances"] if crowds or not instance["crowd"]}
