"""An evaluation's detections as JSON lines, which can be scored again without the model.

The first line is a header. Each further one is an image, with the detections of each of its pairs.
"""

import json
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from mmengine import Config, init_default_scope
from mmengine.evaluator import Evaluator
from mmengine.logging import print_log
from mmengine.structures import InstanceData

from ait_osd.datasets import SplitDataset
from ait_osd.datasets.pools import Example
from ait_osd.datasets.test_pairs import Pair, TestImage
from ait_osd.errors import InputError, check_class_names
from ait_osd.io.files import atomic
from .base import GatheredMetric
from .one_shot import in_plain_arrays

FORMAT_VERSION = 1
_KEY = "ait_osd_results"


class SaveResults(GatheredMetric):
    """Writes what the metrics beside it are given. It replaces no file but one of its own kind."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        if path.exists() and _header(path) is None:
            raise InputError(f"{path} exists, and holds no results of tools/test.py. Choose another --out.")
        self.path = path

    def process(self, data_batch: Any, data_samples: Sequence[dict]) -> None:
        for sample in data_samples:
            image, found = sample["image"], map(in_plain_arrays, sample["found"])
            pairs = [self._entry(*entry) for entry in zip(image.pairs, found, strict=True)]
            line = json.dumps({"image": _key(image.info), "pairs": pairs}, separators=(",", ":")) + "\n"
            self.results.append(zlib.compress(line.encode(), 1))  # they stay in memory to the end

    def compute_metrics(self, results: list) -> dict[str, float]:
        header = {_KEY: FORMAT_VERSION, "images": len(results)}
        header |= {key: self.dataset_meta[key] for key in ("runs", "absent_classes")}
        with atomic(self.path) as partial, partial.open("wb") as file:
            file.write(json.dumps(header).encode() + b"\n")
            file.writelines(map(zlib.decompress, results))
        print_log(f"The detections are in {self.path}, as JSON lines", "current")
        return {}

    def _entry(self, pair: Pair, found: InstanceData) -> dict:
        entry = {
            "protocol": pair.protocol,
            "run": pair.run,
            "class": self.dataset_meta["classes"][pair.label],
            "examples": [pair.example, *pair.further],
            "boxes": found.bboxes.astype(float).round(2).tolist(),
            "scores": list(map(float, found.scores.astype(str))),  # the fewest digits that keep a float32
            "accepted": np.flatnonzero(found.accepted).tolist(),
        }
        return entry | ({"masks": found.masks} if "masks" in found else {})


def score_saved(config: Config, path: Path) -> dict[str, float]:
    """Give the file's detections to the config's `test_evaluator`, with the config's annotations and split."""
    if (header := _header(path)) is None:
        raise InputError(f"{path} is missing, or holds no results. Write them with tools/test.py --out.")
    if header[_KEY] > FORMAT_VERSION:
        raise InputError(f"{path} has format version {header[_KEY]}; this release reads {FORMAT_VERSION}.")
    if "source" not in (options := config.test_dataloader.dataset):
        raise InputError(f"{config.filename} is not tested on pairs. Give the config that wrote {path}.")
    init_default_scope(config.get("default_scope", "mmdet"))
    dataset = SplitDataset(options.source, options.get("split"), serialize_data=False)
    evaluator = Evaluator(config.test_evaluator)
    evaluator.dataset_meta = dataset.metainfo | {key: header[key] for key in ("runs", "absent_classes")}
    count = 0
    for sample in _samples(path, dataset):
        evaluator.process([sample])
        count += 1
    if count != header["images"]:
        raise InputError(f"{path} is cut short: it has {count} of its {header['images']} images.")
    return evaluator.evaluate(count)


def _samples(path: Path, dataset: SplitDataset) -> Iterator[dict]:
    """What the test loop gave to the metrics, without the pixels."""
    images = {_key(info): info for info in dataset.data_list}
    labels = {name: label for label, name in enumerate(dataset.classes)}
    with path.open("rb") as file:
        next(file)
        for number, line in enumerate(file, 2):
            try:
                content = json.loads(line)
                key, entries = tuple(content["image"]), content["pairs"]
                names, found = [entry["class"] for entry in entries], list(map(_detections, entries))
            except (ValueError, LookupError, TypeError, AssertionError) as error:
                raise InputError(f"Line {number} of {path} is damaged or cut short.") from error
            if key not in images:
                raise InputError(f"The config's test set lacks the image {key[1]}. Give the config that wrote {path}.")
            check_class_names(names, labels, "The config's test set")
            pairs = [_pair(entry, labels[name]) for entry, name in zip(entries, names, strict=True)]
            yield {"image": TestImage(None, images[key], pairs), "found": found}


def _pair(entry: dict, label: int) -> Pair:
    first, *further = (Example(path, tuple(box)) for path, box in entry["examples"])
    return Pair(entry["protocol"], entry["run"], label, first, tuple(further))


def _detections(entry: dict) -> InstanceData:
    scores = np.array(entry["scores"], np.float32)
    return InstanceData(
        bboxes=np.array(entry["boxes"], np.float32).reshape(-1, 4),
        scores=scores,
        accepted=np.isin(np.arange(len(scores)), entry["accepted"]),
        **{key: entry[key] for key in entry.keys() & {"masks"}},
    )


def _key(info: dict) -> tuple[Any, str]:
    """An image's id and file name, which still hold after the data set has moved."""
    return info["img_id"], Path(info["img_path"]).name


def _header(path: Path) -> dict | None:
    with suppress(OSError, ValueError, TypeError), path.open("rb") as file:
        header = json.loads(file.readline(1000))
        return header if _KEY in header else None
    return None
